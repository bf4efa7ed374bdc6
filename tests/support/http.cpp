#include "tests/support/http.hpp"

#include <array>

#include "client/transport/http_pool.hpp"
#include "client/transport/socket.hpp"
#include "core/base/text.hpp"
#include "tests/support/process.hpp"

namespace kiln::test {

std::string to_string(const HttpRequest& request) {
  auto headers = request.headers;
  headers.emplace("Host", "localhost");
  if (request.method != "GET")
    headers.emplace("Content-Length", std::to_string(request.body.size()));
  std::string text = fmt::format("{} {} HTTP/1.1\r\n", request.method, request.target);
  for (const auto& [name, value] : headers) text += fmt::format("{}: {}\r\n", name, value);
  return fmt::format("{}\r\n{}", text, request.body);
}

HttpClient::HttpClient(const std::string& address)
    : stream_{connect_socket(parse_server_address(address).value(), after(patience))} {}

void HttpClient::send(std::string_view bytes) {
  stream_->send(bytes, {}, after(patience));
}

HttpResponse HttpClient::receive() {
  constexpr std::string_view blank_line = "\r\n\r\n";
  while (unread_.find(blank_line) == std::string::npos) {
    if (!read_more()) return {};
  }
  const std::string head = unread_.substr(0, unread_.find(blank_line));
  unread_.erase(0, head.size() + blank_line.size());

  HttpResponse response{.status = std::stoi(head.substr(head.find(' ')))};
  for (const std::string_view line : split(head, '\n')) {
    if (line.starts_with("HTTP/")) continue;
    const std::size_t colon = line.find(':');
    response.headers[lower_case(line.substr(0, colon))] = trim(line.substr(colon + 1));
  }
  const auto length = response.headers.find("content-length");
  const std::size_t size = length == response.headers.end() ? 0 : std::stoul(length->second);
  while (unread_.size() < size) {
    if (!read_more()) break;
  }
  response.body = unread_.substr(0, size);
  unread_.erase(0, size);
  return response;
}

HttpResponse HttpClient::call(const HttpRequest& request) {
  send(to_string(request));
  return receive();
}

bool HttpClient::read_more() {
  std::array<char, 64 << 10> buffer{};
  try {
    const std::size_t count = stream_->receive(buffer, after(patience));
    unread_.append(buffer.data(), count);
    return count != 0;
  } catch (const TransportError& error) {
    if (error.cause() != TransportError::Cause::down) throw;
    return false;
  }
}

}  // namespace kiln::test
