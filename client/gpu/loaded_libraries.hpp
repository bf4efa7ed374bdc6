#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "core/base/limits.hpp"
#include "core/base/lru_cache.hpp"
#include "kiln/handle.hpp"
#include "kiln/library.hpp"

namespace kiln {

/// At most one library for each handle, and so one set of globals. It keeps the recent ones loaded,
/// and finds the others for as long as a caller holds them. Safe to share between threads.
class LoadedLibraries {
 public:
  using Load = std::function<Result<std::shared_ptr<const Library::State>>()>;

  explicit LoadedLibraries(std::size_t capacity_bytes = 256 * limits::mib)
      : recent_{capacity_bytes} {}

  /// The handle's library, or else what `load_anew` gives. Other threads wait for that.
  Result<Library> load(const Handle& handle, const Load& load_anew);

 private:
  struct Slot {
    std::mutex loading;
    std::weak_ptr<const Library::State> library;
  };

  std::shared_ptr<Slot> slot_of(const Handle& handle);

  LruCache<Handle, Library> recent_;
  std::mutex mutex_;
  std::unordered_map<Handle, std::shared_ptr<Slot>> slots_;
  std::size_t slots_after_sweep_ = 0;
};

}  // namespace kiln
