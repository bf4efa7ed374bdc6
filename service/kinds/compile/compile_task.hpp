#pragma once

#include <span>
#include <variant>

#include "cache/store/store.hpp"
#include "core/base/limits.hpp"
#include "core/base/lru_cache.hpp"
#include "service/kinds/compile/recipe.hpp"
#include "service/kinds/task.hpp"

namespace kiln {

struct CompileTask {
  Task task;
  Recipe recipe;
};

/// Turns compile requests into tasks. Safe to share between threads; blocks on the disk.
class CompilePlanner {
 public:
  Result<std::variant<CompileTask, protocol::Need>> plan(
      const std::shared_ptr<const RequestBlobs>& blobs, protocol::CompileRequest request,
      std::span<const protocol::ToolkitInfo> toolkits);

 private:
  /// Null if neither the request nor the store has it.
  Result<std::shared_ptr<const FileTable>> file_table(const RequestBlobs& blobs,
                                                      const BlobDigest& digest);

  LruCache<std::string, std::shared_ptr<const FileTable>> tables_{8 * limits::mib};
};

}  // namespace kiln
