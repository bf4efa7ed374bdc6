#pragma once

// A command's read set has the form of a compile's, and is compared as that is. But nvcc depends on
// more than headers, so its keys are *facts*: a path, or else the words of a `Fact` and a subject,
// as in "variable CPATH".

#include "client/headers/digest_memo.hpp"
#include "client/nvcc/whole/roots.hpp"
#include "core/source/file_table.hpp"
#include "kiln/explanation.hpp"

namespace kiln::nvcc {

enum class Fact : std::uint8_t {
  variable,           ///< Its value.
  program,            ///< Which directory of PATH has it.
  library,            ///< Which directory of LD_LIBRARY_PATH has it, if any.
  real_path,          ///< A path without its links.
  file_time,          ///< When a file was last written.
  temporary_file,     ///< What is under a name in the directory for temporary files.
  working_directory,  ///< Its portable names.
  place,              ///< The real names of that, of the roots and of the output.
  terminal,           ///< Whether messages go to one, and of which kind.
};

std::string name_of(Fact fact, std::string_view subject = {});
/// The fact of what is at a portable path.
std::string path_fact(std::string_view path);

/// The service takes every fact for a header. This gives a difference its own words and real paths.
Difference for_caller(Difference difference, const Roots& roots);

/// Where nvcc makes its temporary files.
std::string temporary_directory();
/// The directories of a variable such as PATH. An empty one is the working directory.
std::vector<std::string> search_directories(std::string_view list);

/// Finds out facts on this machine, and gathers them in a file table.
class FactFinder {
 public:
  /// `roots` and `digests` must outlive this.
  FactFinder(const Roots& roots, const DigestMemo& digests, std::string output)
      : roots_{roots}, digests_{digests}, output_{std::move(output)} {}

  /// Has the table answer for the fact. Give it one table, and for speed the names in sorted order.
  void add(const std::string& name, FileTable& table);

 private:
  void add_path(const std::string& name, FileTable& table);
  FileState state_at(const std::string& path, const Stamp& stamp);
  /// Empty if there is nothing to find.
  std::optional<std::string> value_of(Fact fact, const std::string& subject) const;

  const Roots& roots_;
  const DigestMemo& digests_;
  const std::string output_;
  std::map<std::pair<BlobDigest, Inode>, std::uint32_t> identities_;
  // The directory of the last path. Most of a `stat` goes into resolving it.
  std::string directory_name_;
  Descriptor directory_;
  bool is_directory_absent_ = false;
};

}  // namespace kiln::nvcc
