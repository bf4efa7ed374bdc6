#include "client/transport/call_limits.hpp"

#include <algorithm>
#include <atomic>

#include "core/base/text.hpp"

namespace kiln {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

thread_local const CallScope* current = nullptr;

}  // namespace

Deadline after(milliseconds timeout) {
  return Deadline::clock::now() + std::clamp<milliseconds>(timeout, 0ms, std::chrono::years{1});
}

struct Cancellation::State {
  std::atomic<bool> is_cancelled = false;
};

Cancellation::Cancellation() : state_{std::make_shared<State>()} {}

void Cancellation::cancel() const noexcept {
  state_->is_cancelled = true;
}

bool Cancellation::is_cancelled() const noexcept {
  return state_->is_cancelled;
}

CallLimits CallLimits::with(CallOptions options) const {
  CallLimits both = *this;
  auto& [timeout, deadline, cancellation] = options;
  if (timeout) both.timeout_ = std::min(*timeout, timeout_.value_or(*timeout));
  if (deadline) both.deadline_ = std::min(*deadline, deadline_);
  if (cancellation) both.cancellations_.push_back(*cancellation);
  return both;
}

CallLimits CallLimits::started() const {
  CallLimits parts = *this;
  parts.deadline_ = deadline_from_now();
  parts.timeout_.reset();
  return parts;
}

bool CallLimits::is_cancelled() const {
  return std::ranges::any_of(cancellations_, &Cancellation::is_cancelled);
}

Deadline CallLimits::deadline_from_now() const {
  return timeout_ ? std::min(deadline_, after(*timeout_)) : deadline_;
}

CallScope::CallScope(const CallLimits& limits)
    : limits_{limits},
      deadline_{limits.deadline_from_now()},
      outer_{std::exchange(current, limits.is_unlimited() ? nullptr : this)} {}

CallScope::~CallScope() {
  current = outer_;
}

Result<void> CallScope::check(std::string_view awaited) {
  if (!current) return {};
  if (current->limits_.is_cancelled()) return Error{ErrorCode::cancelled, "the call was cancelled"};
  if (Deadline::clock::now() < current->deadline_) return {};
  return Error{ErrorCode::timed_out,
               fmt::format("the call ran out of time while waiting for {}; allow more with the "
                           "timeout or deadline of its CallOptions",
                           awaited)};
}

Deadline CallScope::next_check(Deadline until) {
  const bool may_be_cancelled = current && !current->limits_.cancellations_.empty();
  return std::min({until, deadline(), after(may_be_cancelled ? between_cancel_checks : 1h)});
}

Deadline CallScope::deadline() {
  return current ? current->deadline_ : Deadline::max();
}

bool CallScope::is_limited() {
  return current != nullptr;
}

void sleep_within_call(Deadline until, std::string_view awaited) {
  do {
    std::this_thread::sleep_until(CallScope::next_check(until));
    CallScope::check(awaited).value();
  } while (Deadline::clock::now() < until);
}

}  // namespace kiln
