#pragma once

#include <chrono>
#include <memory>
#include <string_view>

#include "service/http/message.hpp"

namespace spdlog {
class logger;  // NOLINT(readability-identifier-naming)
}

namespace kiln::http {

/// Logs failures and requests that ran a job, and at the debug level every request. The message is
/// the members of a JSON object. No token and no source is in it.
void log_request(spdlog::logger& logger, std::string_view id, const Request& request,
                 const Response& response, std::chrono::microseconds took);

}  // namespace kiln::http
