#pragma once

// How a call's `CallOptions` reach its waits. A `CallScope` puts them on the thread, and each wait
// of the client is cut into pieces by `next_check`, with `check` between them.
//
// A cancellation is polled, not signalled. That needs no descriptor or lock, which the host program
// could close or `fork` at the wrong moment, and costs a call without one nothing.

#include <chrono>
#include <future>
#include <optional>
#include <string_view>
#include <thread>
#include <vector>

#include "client/transport/stream.hpp"
#include "core/system/child.hpp"
#include "kiln/call_options.hpp"
#include "kiln/result.hpp"

namespace kiln {

constexpr std::chrono::milliseconds between_cancel_checks{10};

/// Now plus `timeout`, capped at a year so that the sum cannot overflow.
Deadline after(std::chrono::milliseconds timeout);

/// Any number of `CallOptions` together. The first limit that is reached ends a call.
class CallLimits {
 public:
  CallLimits with(CallOptions options) const;
  /// For the parts of a call that starts now: its timeout has become their deadline.
  CallLimits started() const;

  bool is_unlimited() const {
    return !timeout_ && deadline_ == Deadline::max() && cancellations_.empty();
  }
  /// Only for limits that are `started`.
  bool is_reached() const { return is_cancelled() || Deadline::clock::now() >= deadline_; }

 private:
  friend class CallScope;

  bool is_cancelled() const;
  Deadline deadline_from_now() const;

  std::optional<std::chrono::milliseconds> timeout_;
  Deadline deadline_ = Deadline::max();
  std::vector<Cancellation> cancellations_;
};

/// While this lives, the thread's waits obey `limits`, which must outlive it, and no others.
class CallScope {
 public:
  explicit CallScope(const CallLimits& limits);
  ~CallScope();
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;

  /// `cancelled` or `timed_out`, if the thread's call has to end. `awaited` completes the message's
  /// "waiting for".
  static Result<void> check(std::string_view awaited);
  /// When a wait that would last `until` has to `check` again.
  static Deadline next_check(Deadline until = Deadline::max());
  /// That of the thread's call, or `Deadline::max()`.
  static Deadline deadline();
  static bool is_limited();

 private:
  const CallLimits& limits_;
  Deadline deadline_;
  const CallScope* outer_;
};

/// Throws `Failure` as soon as the thread's call has to end.
void sleep_within_call(Deadline until, std::string_view awaited);

/// Starts a thread that nobody joins. It blocks all signals, which are for the program's threads.
template <class Work>
void start_detached(Work work) {
  const BlockedSignals blocked;
  std::thread{std::move(work)}.detach();
}

/// Gives the result of `work`, which cannot or should not be interrupted. In a call with limits it
/// runs on a thread of its own, and goes on if this throws `Failure`, so it must own all it uses.
template <class Work>
auto finish_apart(std::string_view awaited, Work work) {
  if (!CallScope::is_limited()) return work();
  std::packaged_task<decltype(work())()> task{std::move(work)};
  auto result = task.get_future();
  start_detached(std::move(task));
  while (result.wait_until(CallScope::next_check()) != std::future_status::ready) {
    CallScope::check(awaited).value();
  }
  return result.get();
}

}  // namespace kiln
