#pragma once

#include <pthread.h>

#include <memory>
#include <mutex>
#include <unordered_map>

#include "client/dropin/shim/real_library.hpp"

namespace kiln::dropin {

/// The state that a drop-in keeps for each of the real library's handles. The program holds the
/// real handle, so whatever the drop-in does not know of works on it too. Safe across threads and
/// `fork`; like the handles, each state is for one thread at a time.
template <class State>
class SideTable {
 public:
  /// If memory runs out, the handle is left to the real library.
  template <class... Arguments>
  static void add(const void* handle, const Arguments&... arguments) noexcept {
    remove(handle);
    try {
      auto state = std::make_unique<State>(arguments...);
      const auto guard = lock();
      table->emplace(handle, std::move(state));
    } catch (const std::bad_alloc&) {
      return;
    }
  }

  /// Null if the handle has none.
  static State* find(const void* handle) {
    const auto guard = lock();
    const auto found = table->find(handle);
    return found == table->end() ? nullptr : found->second.get();
  }

  /// The library that made the handle, or for one without a state, the caller's. As with
  /// `RealLibrary::of_caller`, this is for exported functions.
  static const RealLibrary& library_of(const void* handle,
                                       const void* caller = __builtin_return_address(0)) {
    const State* state = find(handle);
    return state ? state->library() : RealLibrary::of_caller(caller);
  }

  /// Call this before the handle is destroyed, since another thread may then get its address.
  static std::unique_ptr<State> remove(const void* handle) {
    const auto guard = lock();
    auto node = table->extract(handle);
    return node ? std::move(node.mapped()) : nullptr;
  }

 private:
  using Table = std::unordered_map<const void*, std::unique_ptr<State>>;

  static std::unique_lock<std::mutex> lock() {
    // Unlike the guard of a static local, this starts over in a child that was forked meanwhile.
    ::pthread_once(&once, [] {
      if (table) return;
      table = new Table;
      const auto unlock = [] { mutex.unlock(); };
      ::pthread_atfork([] { mutex.lock(); }, unlock, unlock);
    });
    return std::unique_lock{mutex};
  }

  static inline pthread_once_t once = PTHREAD_ONCE_INIT;
  static inline std::mutex mutex;
  static inline Table* table = nullptr;  // Never destroyed: exit handlers still use handles.
};

}  // namespace kiln::dropin
