#pragma once

#include <functional>
#include <future>
#include <mutex>
#include <thread>

namespace kiln::dropin {

/// `dlopen` holds the loader's lock while a library's constructors run. A constructor that waits
/// for another thread hangs if that thread needs the lock, as `dladdr` and `getaddrinfo` may.
class LoaderLockProbe {
 public:
  /// Waits up to so long for the work to end, and tells whether it has.
  using HasEnded = std::function<bool(std::chrono::milliseconds)>;

  /// Starts `work` on a new thread. If that would have to wait for the lock, `work` is not called,
  /// and the thread is not joinable. Safe across threads.
  std::thread start_unless_locked(std::function<void()> work, const HasEnded& has_ended);

 private:
  std::mutex mutex_;
  std::future<void> waiting_;  // An earlier probe, which ends when the lock is released.
};

}  // namespace kiln::dropin
