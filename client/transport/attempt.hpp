#pragma once

// What one try at a call means: its result or its error, and whether to try again.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "client/transport/http_pool.hpp"

namespace kiln {

struct Attempt {
  Result<std::string> result;
  bool is_outage = false;  ///< The service is down or busy, so the private one may take over.
  /// Set if another try could succeed: the pause that `back_off` starts from.
  std::optional<std::chrono::milliseconds> pause{};
};

Attempt interpret(HttpReply reply, const HttpCall& call, const HttpPool& pool);

/// How far a try had come when it failed.
enum class Stage : std::uint8_t {
  connecting,
  first_request,  ///< No service has yet answered at this address.
  later_request,
};

/// The next step after a failure to reach the service that KILN_SERVER names.
std::string advice_on(const TransportError& error, Stage stage, const HttpPool& pool);

/// A clause that says whether the client or a service of that `release_number` is older, if one is.
std::string age_difference(std::uint64_t service);

}  // namespace kiln
