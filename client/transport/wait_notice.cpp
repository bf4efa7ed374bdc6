#include "client/transport/wait_notice.hpp"

#include <unistd.h>

#include <atomic>

#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace kiln {

void tell_user(std::string_view text) {
  write_all(STDERR_FILENO, fmt::format("kiln: {}\n", text));
}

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
