#pragma once

#include <span>
#include <variant>

#include "cache/store.hpp"
#include "core/limits.hpp"
#include "core/lru_cache.hpp"
#include "service/recipe.hpp"
#include "service/task.hpp"

namespace kiln {

struct CompileTask {
  Task task;
  Recipe recipe;
};

/// Turns compile requests into tasks. Safe to share between threads; blocks on the disk.
class CompilePlanner {
 public:
  /// `store` must outlive this and its tasks.
  explicit CompilePlanner(Store& store) : store_{store} {}

  /// The request's blobs must be in the store already.
  Result<std::variant<CompileTask, protocol::Need>> plan(
      const Tenant& tenant, protocol::CompileRequest request,
      std::span<const protocol::ToolkitInfo> toolkits);

 private:
  /// Null if the store lacks it.
  Result<std::shared_ptr<const FileTable>> file_table(const Tenant& tenant,
                                                      const BlobDigest& digest);

  Store& store_;
  LruCache<std::string, std::shared_ptr<const FileTable>> tables_{8 * limits::mib};
};

}  // namespace kiln
