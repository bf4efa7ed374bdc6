#include "client/transport/http.hpp"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"
#include "core/protocol/protocol.hpp"

namespace kiln {
namespace {

namespace http = boost::beast::http;
using Cause = TransportError::Cause;
using Parser = http::response_parser<http::string_body>;

void read_into(Parser& parser, boost::beast::flat_buffer& buffer, Stream& stream,
               Deadline deadline) {
  constexpr std::size_t read_bytes = 64 << 10;
  boost::beast::error_code error;
  while (true) {
    while (!error && !parser.is_done() && buffer.size() != 0) {
      buffer.consume(parser.put(buffer.data(), error));
    }
    if (error && error != http::error::need_more) {
      throw TransportError{Cause::untrusted, "its reply is not HTTP: " + error.message()};
    }
    if (parser.is_done()) return;

    error = {};
    const auto room = buffer.prepare(read_bytes);
    const std::size_t count =
        stream.receive({static_cast<char*>(room.data()), room.size()}, deadline);
    buffer.commit(count);
    if (count != 0) continue;
    if (!parser.is_header_done() || !parser.need_eof()) {
      throw TransportError{Cause::down, "the connection was closed"};
    }
    parser.put_eof(error);
  }
}

enum class Body : std::uint8_t { read, skip };

HttpReply read_message(boost::beast::flat_buffer& buffer, Stream& stream, Body body,
                       Deadline deadline) {
  Parser parser;
  parser.skip(body == Body::skip);
  parser.eager(true);
  parser.body_limit(2 * limits::job_bytes);
  read_into(parser, buffer, stream, deadline);

  auto& message = parser.get();
  const auto field = [&](auto name) { return std::string_view{message[name]}; };
  const unsigned retry_after = parse_number<unsigned>(field(http::field::retry_after)).value_or(0);
  return {.status = message.result_int(),
          .body = std::move(message.body()),
          .is_binary = field(http::field::content_type) == protocol::media_type,
          .keep_alive = parser.keep_alive(),
          .retry_after = std::chrono::seconds{retry_after},
          .version = std::string{field(protocol::version_header)}};
}

// Nothing in a reply says which request it answers. So a connection is only reused if exactly one
// reply came, and from the service: after a proxy's own reply, the service's may still follow.
HttpReply read_reply(Stream& stream, Deadline deadline, Body body = Body::read) {
  boost::beast::flat_buffer buffer;
  HttpReply reply = read_message(buffer, stream, body, deadline);
  while (reply.status / 100 == 1) {  // An interim reply, which any proxy may add.
    if (Deadline::clock::now() > deadline) {
      throw TransportError{Cause::overdue, "it sends only interim replies"};
    }
    reply = read_message(buffer, stream, body, deadline);
  }
  const bool is_from_service = reply.is_binary || !reply.version.empty();
  reply.keep_alive = reply.keep_alive && is_from_service && buffer.size() == 0;
  return reply;
}

}  // namespace

HttpReply send_request(Stream& stream, std::string_view head, std::string_view body,
                       Deadline deadline) {
  try {
    stream.send(head, body, deadline);
  } catch (const TransportError& error) {
    if (error.cause() != Cause::down) throw;
    // A service that refuses a request by its head says why, and closes without reading the rest.
    HttpReply refusal = read_reply(stream, deadline);
    refusal.keep_alive = false;
    return refusal;
  }
  return read_reply(stream, deadline);
}

unsigned read_status(Stream& stream, Deadline deadline) {
  return read_reply(stream, deadline, Body::skip).status;
}

std::uint64_t release_number(std::string_view release) {
  auto parts = split(release.empty() ? "0.1.0" : release, '.');
  parts.resize(3);
  std::uint64_t number = 0;
  for (const std::string_view part : parts) {
    number = number << 16U | parse_number<std::uint16_t>(part).value_or(0);
  }
  return number;
}

}  // namespace kiln
