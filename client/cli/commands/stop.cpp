#include <poll.h>
#include <unistd.h>

#include "client/cli/commands/commands.hpp"
#include "client/cli/print.hpp"
#include "client/cli/service_calls.hpp"
#include "client/transport/socket.hpp"
#include "client/transport/wait_notice.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/system/system_calls.hpp"

namespace kiln::cli {
namespace {

/// A descriptor that becomes readable when kilnd has ended. Empty if kilnd runs on another machine.
Descriptor watch_process(const Connection& connection, std::uint64_t pid) {
  // If kilnd is in another container, its process id names some other process here.
  const auto name = read_file(fmt::format("/proc/{}/comm", pid));
  if (!connection.address().starts_with("unix:") || !name || *name != "kilnd\n") return {};
  return system_call::watch_process(static_cast<pid_t>(pid));
}

Result<int> stop() {
  Connection connection{without_fallback()};
  const auto stats = ServiceStats::fetch(connection, ServiceStats::IfAbsent::fail);
  if (!stats && stats.error().code == ErrorCode::unreachable && connection.is_private()) {
    print_note("the private service is not running");
    return 0;
  }
  if (!stats) return stats.error();

  const Descriptor process = watch_process(connection, stats->number("/pid"));
  KILN_TRY(connection.call({.method = Method::post,
                            .target = "/v1/stop",
                            .media_type = "application/json",
                            .may_retry = false}));
  const auto ends_within = [&](std::chrono::seconds time) {
    return !process || wait_for(process.get(), POLLIN, Deadline::clock::now() + time);
  };
  if (ends_within(WaitNotice::silent_period)) return 0;
  print_note("waiting for the service to finish its jobs");
  if (!ends_within(std::chrono::minutes{1})) {
    print_note("the service takes no more requests, but is still finishing its jobs");
  }
  return 0;
}

}  // namespace

void add_stop(Command& kiln) {
  Command& command = kiln.add_command(
      "stop", "Stop the service, once it has finished its jobs",
      "That is the private service, or the one that KILN_SERVER names. Its cache stays.");
  command.run = stop;
}

}  // namespace kiln::cli
