#include "client/cli/service_calls.hpp"

#include <boost/json/parse.hpp>

#include "core/base/codec.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"

namespace kiln::cli {
namespace {

Error not_a_kiln_service(const Connection& connection) {
  return {ErrorCode::unreachable,
          fmt::format("{} does not answer as a Kiln service does; check KILN_SERVER",
                      printable(connection.address()))};
}

}  // namespace

Result<ServiceStats> ServiceStats::fetch(Connection& connection, IfAbsent if_absent) {
  const auto body =
      KILN_TRY(connection.call({.target = "/v1/stats",
                                .media_type = "application/json",
                                .may_retry = if_absent == IfAbsent::start_private_service}));
  boost::system::error_code malformed;
  ServiceStats stats;
  stats.json_ = boost::json::parse(body, malformed);
  if (stats.text("/version").empty()) return not_a_kiln_service(connection);
  return stats;
}

std::uint64_t ServiceStats::number(std::string_view pointer) const {
  boost::system::error_code absent;
  const auto* value = json_.find_pointer(pointer, absent);
  if (!value || !value->is_number()) return 0;
  return static_cast<std::uint64_t>(std::clamp(value->to_number<double>(), 0.0, 1e18));
}

std::string ServiceStats::text(std::string_view pointer) const {
  boost::system::error_code absent;
  const auto* value = json_.find_pointer(pointer, absent);
  return value && value->is_string() ? std::string{value->get_string()} : std::string{};
}

Result<std::vector<protocol::ToolkitInfo>> fetch_toolkits(Connection& connection) {
  const auto body = KILN_TRY(connection.call({.target = "/v1/toolkits"}));
  auto toolkits = decode<std::vector<protocol::ToolkitInfo>>(body);
  if (!toolkits) return not_a_kiln_service(connection);
  return *std::move(toolkits);
}

Result<int> call_and_print(const HttpCall& call,
                           const std::function<void(const boost::json::value&)>& print) {
  Connection connection{without_fallback()};
  const auto body = KILN_TRY(connection.call(call));
  try {
    print(boost::json::parse(body));
    return 0;
  } catch (const boost::system::system_error&) {
    return not_a_kiln_service(connection);
  }
}

}  // namespace kiln::cli
