#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "client/headers/disk.hpp"
#include "core/base/files.hpp"

namespace kiln {

/// The digests of settled files by their stamps, in a file of 8 MiB that a user's processes share.
/// Hashing a compiler takes ten times as long as the rest of a hit. It needs no lock, since each
/// entry has a checksum. Safe to share between threads.
class DigestMemo {
 public:
  /// Remembers nothing if `path` is empty or cannot be written.
  explicit DigestMemo(const std::string& path);

  /// `stamp` is that of `path` just now. Fails if the file changes meanwhile.
  Result<BlobDigest> digest_of_file(const std::string& path, const Stamp& stamp) const;

 private:
  /// What tells this version of the file from any other. Empty if nothing surely does.
  std::optional<std::string> version_of(const std::string& path, const Stamp& stamp) const;
  std::optional<BlobDigest> recall(const Stamp& stamp, std::string_view version) const;
  void remember(const Stamp& stamp, std::string_view version, const BlobDigest& digest) const;

  Descriptor file_;
  mutable std::mutex mutex_;
  mutable std::map<std::uint64_t, std::optional<std::string>> mounts_;  // By device.
};

}  // namespace kiln
