#include "service/http/message.hpp"

#include <algorithm>
#include <array>
#include <boost/beast/http/status.hpp>
#include <ctime>
#include <random>

#include "core/base/text.hpp"
#include "core/net/socket_address.hpp"

namespace kiln::http {
namespace {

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

std::optional<std::string> match_path(std::string_view pattern, std::string_view path) {
  const std::size_t open = pattern.find('{');
  if (path.substr(0, open) != pattern.substr(0, open)) return std::nullopt;
  if (open == std::string_view::npos) return "";
  const std::string_view rest = path.substr(open);
  const std::string_view segment = rest.substr(0, rest.find('/'));
  const std::string_view after = pattern.substr(pattern.find('}') + 1);
  if (segment.empty() || rest.substr(segment.size()) != after) return std::nullopt;
  return percent_decoded(segment);
}

Buffers Response::buffers_after(std::string_view head) const {
  using boost::asio::buffer;
  const std::string_view text = shared_body ? *shared_body : body;
  Buffers pieces;
  pieces.reserve(2 * inserts.size() + 2);
  pieces.push_back(buffer(head));
  std::size_t start = 0;
  for (const auto& [offset, bytes] : inserts) {
    pieces.push_back(buffer(text.substr(start, offset - start)));
    pieces.push_back(buffer(*bytes));
    start = offset;
  }
  pieces.push_back(buffer(text.substr(start)));
  return pieces;
}

std::size_t Response::content_length() const {
  std::size_t length = shared_body ? shared_body->size() : body.size();
  for (const Insert& insert : inserts) length += insert.bytes->size();
  return length;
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
  return fmt::format("{:014x}", random() >> 8U);  // Short enough to need no heap.
}

}  // namespace kiln::http
