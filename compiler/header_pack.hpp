#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/base/digest.hpp"

namespace kiln {

/// Visits the files and directories below an include directory that are the toolkit's, each
/// directory before it is read. Throws `filesystem_error`.
void visit_toolkit_headers(
    const std::filesystem::path& root,
    const std::function<void(const std::filesystem::directory_entry&)>& visit);

/// A read-only copy of a set of headers. Compiles read the very bytes that were hashed, so they
/// need no access to the disk, and a toolkit that is edited or replaced cannot make a result stale.
class HeaderPack {
 public:
  struct Entry {
    std::string_view text;
    std::uint32_t number = 0;  ///< Unique in the pack.
  };

  explicit HeaderPack(const std::map<std::string, std::string>& files);
  /// All that lies below the directories, as one tree. The first directory to have a name wins.
  static Result<HeaderPack> read(std::span<const std::string> directories);

  const Entry* find(std::string_view relative_path) const;
  const BlobDigest& digest() const { return digest_; }

 private:
  std::shared_ptr<const char> memory_;
  std::map<std::string, Entry> headers_;
  BlobDigest digest_;
};

}  // namespace kiln
