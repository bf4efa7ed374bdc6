#include "client/transport/watchdog.hpp"

#include "core/base/codec.hpp"
#include "core/base/text.hpp"

namespace kiln {

bool Watchdog::is_service_alive(Deadline deadline) {
  const Deadline given_up = after(limit);
  if (answers_by(std::min(deadline, after(Stream::silence)))) return true;
  WaitNotice{}.explain(
      fmt::format("the service is not responding; waiting up to {} seconds", limit.count()),
      std::min(deadline, given_up));
  return answers_by(std::min(deadline, given_up)) || deadline < given_up;
}

bool Watchdog::answers_by(Deadline deadline) try {
  const auto timeout =
      std::chrono::ceil<std::chrono::milliseconds>(deadline - Deadline::clock::now());
  const HttpReply reply = pool_.send({.target = "/readyz"}, connect_, timeout);
  if (const auto obstacle =
          reply.is_binary && reply.status != 200 ? decode<Error>(reply.body) : std::nullopt) {
    notice_.explain("waiting: " + printable(obstacle->message));
  }
  return true;
} catch (const TransportError& error) {
  // A service that is stopping takes no new connection, and still finishes its jobs.
  using enum TransportError::Cause;
  return error.cause() != timeout && error.cause() != overdue;
}

}  // namespace kiln
