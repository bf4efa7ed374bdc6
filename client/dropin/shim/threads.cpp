#include "client/dropin/shim/threads.hpp"

#include <dlfcn.h>

#include <atomic>
#include <memory>

#include "core/system/child.hpp"

namespace kiln::dropin {
namespace {

using namespace std::chrono_literals;

/// So that the program handles signals on its own threads.
template <class Work>
std::thread start_without_signals(Work work) {
  const BlockedSignals blocked;
  return std::thread{std::move(work)};
}

}  // namespace

// The probe's thread goes on to do the work, since starting one is a good part of a hit.
std::thread LoaderLockProbe::start_unless_locked(std::function<void()> work,
                                                 const HasEnded& has_ended) {
  if (const std::scoped_lock lock{mutex_};
      waiting_.valid() && waiting_.wait_for(0s) == std::future_status::timeout) {
    return {};
  }
  enum class Stage : std::uint8_t { starting, probing, working, given_up };
  const auto stage = std::make_shared<std::atomic<Stage>>(Stage::starting);
  const auto end_probe = [stage](Stage next) {
    Stage probing = Stage::probing;
    return stage->compare_exchange_strong(probing, next);
  };
  std::promise<void> passed;
  std::future<void> probe = passed.get_future();
  std::thread thread = start_without_signals(
      [stage, end_probe, work = std::move(work), passed = std::move(passed)]() mutable {
        Dl_info unused{};
        *stage = Stage::probing;
        ::dladdr(&unused, &unused);
        passed.set_value();
        if (end_probe(Stage::working)) work();
      });
  // On a busy machine a thread may be slow to start, which says nothing of the lock.
  for (bool is_last_wait = false; !is_last_wait;) {
    is_last_wait = *stage != Stage::starting;
    if (has_ended(20ms) || *stage == Stage::working) return thread;
  }
  if (!end_probe(Stage::given_up)) return thread;
  thread.detach();
  const std::scoped_lock lock{mutex_};
  waiting_ = std::move(probe);
  return {};
}

}  // namespace kiln::dropin
