#include "client/transport/wait_notice.hpp"

#include <atomic>

namespace kiln {

void WaitNotice::explain(std::string_view reason, Deadline until) {
  static constinit std::atomic<Deadline> quiet_until{};
  if (until < due_) return;
  due_ = Deadline::max();
  const Deadline now = Deadline::clock::now();
  Deadline quiet = quiet_until;
  if (now >= quiet && quiet_until.compare_exchange_strong(quiet, now + silent_period))
    tell_user(reason);
}

}  // namespace kiln
