#pragma once

// The calls to the service that `kiln::Client` does not offer.

#include <boost/json/value.hpp>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "client/transport/connection.hpp"
#include "core/protocol/protocol.hpp"

namespace kiln::cli {

/// The reply to `GET /v1/stats`.
class ServiceStats {
 public:
  enum class IfAbsent : std::uint8_t { start_private_service, fail };
  static Result<ServiceStats> fetch(Connection& connection, IfAbsent if_absent);

  /// By JSON pointer, such as "/store/bytes". Zero or empty if the reply has no such value.
  std::uint64_t number(std::string_view pointer) const;
  std::string text(std::string_view pointer) const;
  const boost::json::value& json() const { return json_; }

 private:
  boost::json::value json_;
};

Result<std::vector<protocol::ToolkitInfo>> fetch_toolkits(Connection& connection);

/// Makes the call and has `print` print the JSON reply. Gives the exit status. `print` may use the
/// accessors that throw: a reply of the wrong shape is returned as an error.
Result<int> call_and_print(const HttpCall& call,
                           const std::function<void(const boost::json::value&)>& print);

/// Settings for a call about the service itself, which the private service must not answer instead.
inline ClientSettings without_fallback() {
  return {.fallback = "none"};
}

}  // namespace kiln::cli
