#include "service/http/message.hpp"

#include <array>
#include <boost/beast/http/status.hpp>
#include <ctime>
#include <random>

#include "core/base/codec.hpp"
#include "core/base/text.hpp"
#include "service/api/json_replies.hpp"

namespace kiln::http {
namespace {

unsigned status_of(ErrorCode code) {
  using enum ErrorCode;
  switch (code) {
    case unauthorized:
      return 401;
    case forbidden:
      return 403;
    case handle_gone:
    case not_found:
      return 404;
    case too_large:
      return 413;
    case busy:
      return 503;
    default:
      if (fault_of(code) == Fault::service) return 500;
      return fault_of(code) == Fault::input ? 422 : 400;
  }
}

std::string_view date_now() {
  thread_local std::time_t formatted = 0;
  thread_local std::array<char, 32> text{};
  if (const std::time_t now = std::time(nullptr); now != formatted) {
    std::tm parts{};
    std::strftime(text.data(), text.size(), "%a, %d %b %Y %T GMT", ::gmtime_r(&now, &parts));
    formatted = now;
  }
  return text.data();
}

}  // namespace

std::string_view name_of(Role role) {
  constexpr std::array names{"anyone", "read", "compile", "admin"};
  return names.at(static_cast<std::size_t>(role));
}

std::vector<std::string_view> Response::content() const {
  const std::string_view text = shared_body ? *shared_body : body;
  std::vector<std::string_view> pieces;
  pieces.reserve(2 * inserts.size() + 1);
  std::size_t start = 0;
  for (const auto& [offset, bytes] : inserts) {
    pieces.push_back(text.substr(start, offset - start));
    pieces.emplace_back(*bytes);
    start = offset;
  }
  pieces.push_back(text.substr(start));
  return pieces;
}

std::size_t Response::content_length() const {
  std::size_t length = shared_body ? shared_body->size() : body.size();
  for (const Insert& insert : inserts) length += insert.bytes->size();
  return length;
}

Response problem(const RequestHead& head, const Error& error, std::optional<unsigned> status) {
  Response response{.status = status.value_or(status_of(error.code)),
                    .error = error.code,
                    .detail = error.message};
  const bool binary = head.wants_binary_errors();
  response.media_type = binary ? protocol::media_type : "application/problem+json";
  response.body = binary ? encode(error) : json_body(to_json(error, response.status));
  if (error.code == ErrorCode::busy) response.fields = "Retry-After: 1\r\n";
  if (error.code == ErrorCode::unauthorized) response.fields = "WWW-Authenticate: Bearer\r\n";
  return response;
}

std::string head_of(const Response& response, std::string_view request_id,
                    Persistence persistence) {
  const auto reason = obsolete_reason(boost::beast::http::int_to_status(response.status));
  std::string head;
  head.reserve(256 + response.fields.size());
  const auto add = [&](const auto&... parts) { (head.append(parts), ...); };
  add("HTTP/1.1 ", std::to_string(response.status), " ", std::string_view{reason});
  add("\r\nDate: ", date_now());
  add("\r\nContent-Type: ", response.media_type);
  add("\r\nContent-Length: ", std::to_string(response.content_length()));
  add("\r\nX-Request-Id: ", request_id);
  add("\r\n", protocol::version_header, ": ", kiln_version());
  if (persistence == Persistence::close) add("\r\nConnection: close");
  add("\r\n", response.fields, "\r\n");
  return head;
}

std::string request_id(std::string_view proposed) {
  const auto fits = [](unsigned char c) { return std::isalnum(c) || c == '-' || c == '_'; };
  if (!proposed.empty() && proposed.size() <= 64 && std::ranges::all_of(proposed, fits)) {
    return std::string{proposed};
  }
  thread_local std::mt19937_64 random{std::random_device{}()};
  const std::uint64_t number = random();
  return to_hex({reinterpret_cast<const char*>(&number), 7});  // Short enough to need no heap.
}

}  // namespace kiln::http
