#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <string>
#include <string_view>

#include "client/transport/connection.hpp"

namespace kiln::cli {

/// The reply to `GET /v1/stats`.
class ServiceStats {
 public:
  enum class IfAbsent : std::uint8_t { start_private_service, fail };
  static Result<ServiceStats> fetch(Connection& connection, IfAbsent if_absent);

  /// By JSON pointer, such as "/store/bytes". Zero or empty for what this service does not tell.
  std::uint64_t number(std::string_view pointer) const;
  std::string text(std::string_view pointer) const;
  const boost::json::value& json() const { return json_; }

 private:
  boost::json::value json_;
};

/// For a reply that is not what was asked for.
Error not_a_kiln_service(const Connection& connection);

/// For questions about the service itself, which no fallback may answer in its place.
inline ClientSettings without_fallback() {
  return {.fallback = "none"};
}

}  // namespace kiln::cli
