#include "service/http/request_log.hpp"

#include <spdlog/logger.h>

#include <boost/json/serialize.hpp>

#include "core/json/objects.hpp"

namespace kiln::http {
namespace {

namespace json = boost::json;

spdlog::level::level_enum level_of(const Response& response) {
  if (response.error == ErrorCode::internal) return spdlog::level::err;
  return response.error || response.ran_job ? spdlog::level::info : spdlog::level::debug;
}

}  // namespace

void log_request(spdlog::logger& logger, std::string_view id, const Request& request,
                 const Response& response, std::chrono::microseconds took) {
  const auto level = level_of(response);
  if (!logger.should_log(level)) return;

  constexpr std::size_t text_bytes = 512;
  json::object fields{{"id", id},
                      {"method", json_text(request.head.method.substr(0, text_bytes))},
                      {"path", json_text(request.head.path().substr(0, text_bytes))},
                      {"tenant", request.caller.tenant.name},
                      {"status", response.status},
                      {"bytes", response.content_length()},
                      {"microseconds", took.count()}};
  if (response.error) {
    fields["code"] = name_of(*response.error);
    // Other messages may quote the caller's source or options.
    if (fault_of(*response.error) == Fault::service) {
      fields["detail"] = json_text(response.detail.substr(0, text_bytes));
    }
  }
  const std::string object = json::serialize(fields);
  logger.log(level, spdlog::string_view_t{object.data() + 1, object.size() - 2});
}

}  // namespace kiln::http
