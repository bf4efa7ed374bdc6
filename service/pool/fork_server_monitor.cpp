#include "service/pool/fork_server_monitor.hpp"

#include <spdlog/spdlog.h>

#include "core/base/sleep.hpp"
#include "core/base/text.hpp"

namespace kiln {

ForkServerMonitor::ForkServerMonitor(Toolkits& toolkits)
    : toolkits_{toolkits}, thread_{[this](const std::stop_token& stop) { run(stop); }} {}

Result<void> ForkServerMonitor::health() const {
  if (toolkits_.is_loading()) return Error{ErrorCode::busy, "a toolkit is being loaded"};
  const Toolkits::List toolkits = toolkits_.list();
  for (const protocol::ToolkitInfo& toolkit : *toolkits) {
    const auto server = toolkits_.fork_server_of(toolkit.fingerprint);
    if (!server || server->is_answering()) continue;
    return Error{ErrorCode::busy, fmt::format("the kiln-worker of CUDA {} does not answer",
                                              to_string(toolkit.version))};
  }
  return {};
}

void ForkServerMonitor::run(const std::stop_token& stop) {
  using namespace std::chrono_literals;
  for (std::chrono::seconds pause = 1s; sleep_unless_stopped(pause, stop);) {
    bool has_failed = false;
    const Toolkits::List toolkits = toolkits_.list();
    for (const protocol::ToolkitInfo& toolkit : *toolkits) {
      const auto checked = check(toolkit.fingerprint);
      if (checked) continue;
      spdlog::error("cannot replace a kiln-worker: {}", checked.error().message);
      has_failed = true;
    }
    pause = has_failed ? std::min(2 * pause, 10s) : 1s;
  }
}

Result<void> ForkServerMonitor::check(const Fingerprint& toolkit) try {
  const auto server = toolkits_.fork_server_of(toolkit);
  if (!server || server->ping()) return {};
  const auto successor = toolkits_.running_fork_server(toolkit);
  // `busy` means that the toolkit's files have changed, and the new build is running.
  if (!successor && successor.error().code != ErrorCode::busy) return successor.error();
  return {};
} catch (const std::system_error& error) {  // Such as a lack of descriptors.
  return Error{.message = printable(error.what())};
}

}  // namespace kiln
