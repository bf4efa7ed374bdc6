#include "client/dropin/shim/threads.hpp"

#include <dlfcn.h>

#include <atomic>
#include <memory>

namespace kiln::dropin {

using namespace std::chrono_literals;

bool LoaderLockProbe::is_locked() {
  if (const std::scoped_lock lock{mutex_};
      waiting_.valid() && waiting_.wait_for(0s) == std::future_status::timeout) {
    return true;
  }
  const auto has_started = std::make_shared<std::atomic<bool>>();
  std::promise<void> passed;
  std::future<void> probe = passed.get_future();
  std::thread thread = start_without_signals([has_started, passed = std::move(passed)]() mutable {
    Dl_info unused{};
    *has_started = true;
    ::dladdr(&unused, &unused);
    passed.set_value();
  });
  // On a busy machine a thread may be slow to start, which says nothing of the lock.
  for (bool is_last_wait = false; !is_last_wait;) {
    is_last_wait = *has_started;
    if (probe.wait_for(20ms) == std::future_status::ready) {
      thread.join();
      return false;
    }
  }
  thread.detach();
  const std::scoped_lock lock{mutex_};
  waiting_ = std::move(probe);
  return true;
}

}  // namespace kiln::dropin
