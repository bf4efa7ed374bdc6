#pragma once

#include <string>
#include <vector>

#include "client/headers/home_notes.hpp"
#include "client/headers/include_walk.hpp"
#include "core/base/lru_cache.hpp"

namespace kiln {

/// The paths that the service had to ask about, so that the next request answers them at once and
/// saves a round. Kept on disk for other processes, and in memory for a home
/// that cannot be written. Safe to share between threads.
class AskedPaths {
 public:
  /// With an empty `home`, nothing goes to the disk.
  explicit AskedPaths(const std::string& home) : notes_{home, "asked"} {}

  std::vector<std::string> recall(const AskedPathsKey& key);
  void remember(const AskedPathsKey& key, std::vector<std::string> paths);

 private:
  void keep_in_memory(const AskedPathsKey& key, std::vector<std::string> paths);

  HomeNotes<AskedPathsKey, std::vector<std::string>> notes_;
  LruCache<AskedPathsKey, std::vector<std::string>> recent_{65536};  // Weighed in paths.
};

}  // namespace kiln
