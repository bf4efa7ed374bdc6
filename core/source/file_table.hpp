#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/digest.hpp"
#include "kiln/result.hpp"

namespace kiln {

/// What opening a path as a header gives.
struct FileState {
  enum class Status : std::uint8_t {
    absent,        ///< No regular file is there.
    found,         ///< `digest` and `identity` apply.
    no_directory,  ///< Absent, and so is every path below it.
    withheld,      ///< The client cannot or will not say.
  };

  Status status = Status::absent;
  std::optional<BlobDigest> digest;
  /// Equal for the paths of one table that lead to one inode. `#pragma once` depends on that.
  std::uint32_t identity = 0;

  bool operator==(const FileState&) const = default;
};

/// Paths are as the compiler sees them: absolute, under neutral names, and as `tidy_path` gives.
using FileStates = std::map<std::string, FileState>;

/// Refuses too many paths, and a state that contradicts itself.
Result<void> check_file_states(const FileStates& files);

/// What a client says about its files.
struct FileTable {
  FileStates files;

  /// Null if the table does not answer for the path.
  const FileState* find(const std::string& path) const;
};

/// Every client path that a compile looked up, as `found` or `absent`. Identities count from 1 in
/// the order of first lookup, so that equal read sets have equal bytes.
struct ReadSet {
  FileStates files;

  std::vector<std::string> found_paths() const;
  std::vector<std::string> absent_paths() const;
  bool operator==(const ReadSet&) const = default;
};

/// How a caller's files compare with those that a result was made from.
struct Comparison {
  std::vector<std::string> different;
  std::vector<std::string> withheld;
  std::vector<std::string> unanswered;

  /// A fresh compile would see the same at every lookup, and so give the same result.
  bool agrees() const { return may_agree() && unanswered.empty(); }
  bool may_agree() const { return different.empty() && withheld.empty(); }
};

/// Whether both have the same bytes, or none, at each path that both answer for.
bool have_equal_contents(const FileStates& files, const FileTable& table);

/// A null table belongs to a caller who has no files.
Comparison compare(const ReadSet& reads, const FileTable* table);
/// Whether a job with this table would read the same. To a job, a path that the table withholds or
/// does not answer is absent.
bool is_what_a_job_would_read(const ReadSet& reads, const FileTable* table);

}  // namespace kiln
