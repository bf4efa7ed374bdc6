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

/// All the files that one compile can see. It records each lookup of a caller's path.
class VirtualTree {
 public:
  struct Node {
    std::uint64_t inode = 0;
    std::optional<std::string_view> text;  ///< Unset for a directory. Lives as long as the tree.
  };

  /// Both must outlive the tree.
  VirtualTree(const CallerFiles& files, const BuiltinPacks& packs);

  std::optional<Node> stat(std::string_view path);
  std::optional<std::string_view> open(std::string_view path);

  const std::string& working_directory() const { return files_.directory; }
  const ReadSet& reads() const { return reads_; }

 private:
  std::string absolute(std::string_view path) const;
  std::optional<Node> find(const std::string& path);
  std::optional<Node> find_in_memory(std::string_view relative_path);
  std::optional<Node> find_on_client(const std::string& path);
  std::string_view compilable(const std::string& bytes);

  const CallerFiles& files_;
  const BuiltinPacks& packs_;
  std::set<std::string, std::less<>> programs_;     // Texts that NVRTC holds itself.
  std::set<std::string, std::less<>> directories_;  // Above each path that was looked up.
  std::unordered_map<std::uint32_t, std::uint32_t> identities_;  // The table's, to the read set's.
  std::unordered_map<const std::string*, std::string> texts_;
  ReadSet reads_;
};

}  // namespace kiln
