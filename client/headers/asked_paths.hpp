#pragma once

#include <string>
#include <vector>

#include "client/headers/include_walk.hpp"
#include "core/base/lru_cache.hpp"

namespace kiln {

/// The paths that the service has had to ask about, kept in memory and on disk so that the next
/// request, of any process, brings the answers along. Losing them costs a round trip and nothing
/// else. Safe to share between threads.
class AskedPaths {
 public:
  /// With an empty `home`, nothing goes to the disk.
  explicit AskedPaths(const std::string& home);

  std::vector<std::string> recall(const WalkTopic& topic);
  void remember(const WalkTopic& topic, std::vector<std::string> paths);

 private:
  std::string file_of(const WalkTopic& topic) const;
  void keep_in_memory(const WalkTopic& topic, std::vector<std::string> paths);

  std::string directory_;
  LruCache<WalkTopic, std::vector<std::string>> recent_{65536};  // Weighed in paths.
};

}  // namespace kiln
