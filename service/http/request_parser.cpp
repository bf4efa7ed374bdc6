#include "service/http/request_parser.hpp"

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace kiln::http {
namespace {

namespace beast = boost::beast;
using beast::http::error;

[[noreturn]] void refuse_long_head() {
  throw HeadTooLarge{
      {ErrorCode::too_large, fmt::format("the request's head is larger than the limit of {} KiB; "
                                         "send fewer or shorter header fields",
                                         limits::http_head_bytes >> 10U)}};
}

}  // namespace

RequestParser::RequestParser() {
  parser_.header_limit(limits::http_head_bytes);
  parser_.body_limit(limits::request_bytes);
}

bool RequestParser::read_head(beast::flat_buffer& buffer) {
  if (buffer.size() != 0) put(buffer);
  if (!parser_.is_header_done()) return false;
  const auto fields = std::distance(parser_.get().begin(), parser_.get().end());
  if (std::cmp_greater(fields, limits::http_fields)) {
    throw HeadTooLarge{
        {ErrorCode::too_large,
         fmt::format("the request has more than the limit of {} header fields; send fewer",
                     limits::http_fields)}};
  }
  return true;
}

bool RequestParser::read_body(beast::flat_buffer& buffer) {
  parser_.eager(true);
  for (std::size_t before = 0;
       !parser_.is_done() && buffer.size() != 0 && buffer.size() != before;) {
    before = buffer.size();
    put(buffer);
  }
  // Older releases of Beast wait for the end of a chunk's size line however long that grows.
  if (!parser_.is_done() && buffer.size() > limits::http_head_bytes) refuse_long_head();
  return parser_.is_done();
}

void RequestParser::put(beast::flat_buffer& buffer) {
  beast::error_code failure;
  buffer.consume(parser_.put(buffer.data(), failure));
  if (!failure || failure == error::need_more) return;
  if (failure == error::header_limit) refuse_long_head();
  if (failure == error::body_limit) {
    throw Failure{{ErrorCode::too_large,
                   fmt::format("the request is larger than the limit of {} MiB; send less in one "
                               "request, or use the `kiln` command, which sends files in several",
                               limits::request_bytes / limits::mib)}};
  }
  throw Failure{
      {ErrorCode::bad_request, fmt::format("the request is not valid HTTP: {}; send HTTP/1.1, and "
                                           "use http:// unless kilnd has --tls-cert",
                                           failure.message())}};
}

RequestHead RequestParser::head() const {
  return {.method = parser_.get().method_string(),
          .target = parser_.get().target(),
          .content_type = field("Content-Type"),
          .accept = field("Accept"),
          .has_body = !parser_.is_done(),
          .parser = this};
}

std::string_view RequestHead::field(std::string_view name) const {
  return parser ? parser->field(name) : std::string_view{};
}

bool RequestParser::expects_continue() const {
  return parser_.get().version() >= 11 && beast::iequals(field("Expect"), "100-continue");
}

bool RequestParser::keeps_alive() const {
  return parser_.is_done() && parser_.get().version() >= 11 && parser_.keep_alive();
}

std::size_t RequestParser::body_size() const {
  return parser_.content_length().value_or(parser_.get().body().size());
}

}  // namespace kiln::http
