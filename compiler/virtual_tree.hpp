#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "compiler/compile_job.hpp"
#include "compiler/header_pack.hpp"

namespace kiln {

/// The headers that come with the service.
struct BuiltinPacks {
  HeaderPack toolkit;
  HeaderPack stand_ins;
};

/// What the compiler is given for a text file: decoded, or an `#error` on the line of a NUL.
/// NVRTC itself would stop reading at the NUL and report success.
std::string compilable_text(std::string_view bytes);

LayeredFile find_layered(const CallerFiles& files, std::string_view relative_path);

/// All the files that one compile can see. It records each lookup of a caller's path.
class VirtualTree {
 public:
  struct Node {
    std::uint64_t inode = 0;
    std::optional<std::string_view> text;  ///< Unset for a directory. Lives as long as the tree.
  };

  /// `files` and `packs` must outlive the tree, and `source` must not fail.
  VirtualTree(const CallerFiles& files, const BuiltinPacks& packs, HeaderSource source = {});

  /// Starts from the visits of the job that made a precompiled header. `sees_the_same` must hold.
  void resume(const Visits& visits);
  /// Whether a file in the precompiled header was opened again, and has more than one path.
  /// `#pragma once` would miss that: such a header remembers names, but no inodes.
  bool revisits_alias() const;

  std::optional<Node> stat(std::string_view path);
  std::optional<std::string_view> open(std::string_view path);

  /// From now on the working directory has a deep root. See deep_roots.hpp.
  void deepen_roots();
  /// Whether two different files were opened by paths that NVRTC takes for one.
  bool needs_deep_roots() const;

  const std::string& working_directory() const { return working_directory_; }
  const Visits& visits() const { return visits_; }

 private:
  std::string absolute(std::string_view path) const;
  std::optional<Node> find(const std::string& path);
  std::optional<Node> find_in_memory(std::string_view relative_path);
  std::optional<Node> find_on_client(const std::string& path);

  const CallerFiles& files_;
  const BuiltinPacks& packs_;
  HeaderSource source_;
  std::string working_directory_;
  std::set<std::string, std::less<>> programs_;     // Texts that NVRTC holds itself.
  std::set<std::string, std::less<>> directories_;  // Above each path that was looked up.
  std::unordered_map<std::uint32_t, std::uint32_t> identities_;  // The table's, to the read set's.
  std::unordered_map<std::uint64_t, std::string> texts_;         // By inode.
  std::set<std::uint64_t> precompiled_;  // Inodes in the precompiled header.
  std::set<std::uint64_t> reopened_;     // Those that this job opened again.
  Visits visits_;
};

}  // namespace kiln
