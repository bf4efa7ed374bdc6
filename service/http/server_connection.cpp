#include "service/http/server_connection.hpp"

#include "core/base/text.hpp"
#include "service/http/request_parser.hpp"

namespace kiln::http {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

constexpr std::size_t small_read = 8 << 10;
constexpr std::size_t large_read = 256 << 10;
/// Longer than a proxy keeps its idle connections, so that the proxy is the one to close them.
constexpr auto idle_timeout = 10min;
constexpr auto linger_timeout = 5s;
constexpr std::string_view continue_reply = "HTTP/1.1 100 Continue\r\n\r\n";

Error busy(std::string reason) {
  return {ErrorCode::busy, std::move(reason)};
}

}  // namespace

/// What lives from a request's first byte to its reply's last.
struct ServerConnection::Exchange {
  explicit Exchange(const HandlerFactory& new_handler) : handler{new_handler(head, body)} {}

  RequestParser parser;
  RequestHead head;
  std::string body;
  std::unique_ptr<RequestHandler> handler;
  Gauge::Ticket in_flight;
  std::optional<BodyMemory::Hold> memory;
  Clock::time_point started = Clock::now();
};

ServerConnection::ServerConnection(asio::io_context& context, ServerState& server,
                                   AcceptedSocket accepted)
    : server_{server},
      accepted_{std::move(accepted)},
      stream_{context, std::move(accepted_.socket), accepted_.identity} {
  begin_transfer();
}

asio::awaitable<void> ServerConnection::run() {
  lacks_tls_ = !co_await stream_.handshake();
  for (Persistence next = Persistence::keep_alive; next == Persistence::keep_alive;) {
    if (buffer_.size() == 0) co_await receive(small_read);
    next = co_await serve_one();
    if (buffer_.capacity() >= large_read) buffer_.shrink_to_fit();
    phase_ = Phase::idle;
    deadline_ = Clock::now() + idle_timeout;
  }
  co_await linger();
}

asio::awaitable<Persistence> ServerConnection::serve_one() {
  begin_transfer();
  Exchange exchange{server_.new_handler};
  const RequestHandler& handler = *exchange.handler;
  Response response;
  try {
    response = co_await respond(exchange);
  } catch (const HeadTooLarge& failure) {
    response = handler.error_reply(failure.error(), 431);
  } catch (const Failure& failure) {
    response = handler.error_reply(failure.error());
  } catch (const boost::system::system_error& error) {
    if (phase_ != Phase::handling || error.code() == asio::error::operation_aborted) throw;
    response = handler.error_reply({ErrorCode::internal, error.what()});
  } catch (const std::bad_alloc&) {
    response = handler.error_reply(busy(
        "the service is out of memory; try again, or lower kilnd's --body-memory or --workers"));
  } catch (const std::exception& error) {
    response = handler.error_reply({ErrorCode::internal, error.what()});
  }
  // Frees the body before the reply is sent. The parser still has one that was refused halfway.
  std::exchange(exchange.body, {});
  exchange.parser.take_body();
  exchange.memory.reset();
  server_.share_body(handler.account(), response);

  const bool goes_on =
      exchange.parser.keeps_alive() && !server_.stopping && !accepted_.is_over_limit && !lacks_tls_;
  const Persistence persistence = goes_on ? Persistence::keep_alive : Persistence::close;
  const std::string id = request_id(exchange.parser.field("X-Request-Id"));
  handler.finish(response, id,
                 duration_cast<std::chrono::microseconds>(Clock::now() - exchange.started));
  const std::string head = head_of(response, id, persistence);
  Buffers pieces = response.buffers_after(head);
  if (exchange.head.method == "HEAD") pieces.resize(1);
  co_await send(std::move(pieces));
  co_return persistence;
}

asio::awaitable<Response> ServerConnection::respond(Exchange& exchange) {
  RequestParser& parser = exchange.parser;
  RequestHandler& handler = *exchange.handler;
  while (!parser.read_head(buffer_)) co_await receive(small_read);
  exchange.in_flight = server_.requests.add();
  exchange.head = parser.head();
  exchange.head.peer = peer_;
  if (lacks_tls_) {
    // The code is the one that libkiln gives for every other failure to connect.
    const Error error{ErrorCode::unreachable,
                      "this port speaks only TLS; use https:// in KILN_SERVER, or in the URL"};
    co_return handler.error_reply(error, 400);
  }
  if (accepted_.is_over_limit) {
    throw Failure{busy(fmt::format(
        "the service has its limit of {} connections; try again, or raise kilnd's --connections",
        server_.settings.limits.connections))};
  }
  if (auto refusal = handler.admit(accepted_.exposure)) co_return std::move(*refusal);

  auto& memory = exchange.memory.emplace(server_.body_memory, handler.account(),
                                         BodyMemory::Direction::request);
  for (bool owes_continue = parser.expects_continue();;) {
    if (!memory.try_resize(parser.body_size())) {
      throw Failure{
          busy("the requests and replies under way fill their share of --body-memory; try again, "
               "or raise that setting of kilnd")};
    }
    if (parser.read_body(buffer_)) break;
    if (std::exchange(owes_continue, false))
      co_await send(Buffers(1, asio::buffer(continue_reply)));
    co_await receive(std::clamp(parser.body_size(), small_read, large_read));
  }
  exchange.body = parser.take_body();
  phase_ = Phase::handling;
  co_return co_await handler.respond();
}

asio::awaitable<void> ServerConnection::receive(std::size_t room) {
  const std::size_t count = co_await stream_.read_some(buffer_.prepare(room));
  buffer_.commit(count);
  note_progress(count);
}

asio::awaitable<void> ServerConnection::send(Buffers pieces) {
  begin_transfer();
  for (std::size_t sent = stream_.write_now(pieces); sent < asio::buffer_size(pieces);) {
    note_progress(sent);
    while (sent >= pieces.front().size()) {
      sent -= pieces.front().size();
      pieces.erase(pieces.begin());
    }
    pieces.front() += sent;
    sent = co_await stream_.write_some(pieces);
  }
}

/// Closing with unread bytes resets the connection, and the caller could lose the reply.
asio::awaitable<void> ServerConnection::linger() {
  stream_.finish_sending();
  phase_ = Phase::transferring;
  deadline_ = Clock::now() + linger_timeout;
  buffer_.clear();
  while (true) co_await stream_.read_some(buffer_.prepare(limits::progress_bytes));
}

void ServerConnection::begin_transfer() {
  phase_ = Phase::transferring;
  deadline_ = Clock::now() + server_.settings.limits.client_timeout;
  progress_ = 0;
}

void ServerConnection::note_progress(std::size_t bytes) {
  progress_ += bytes;
  if (progress_ >= limits::progress_bytes) begin_transfer();
}

void ServerConnection::check(Clock::time_point now) {
  const bool unwanted = phase_ == Phase::idle && server_.stopping;
  if (phase_ == Phase::handling ? stream_.has_left() : unwanted || now > deadline_) abort();
}

void ServerConnection::abort() {
  stream_.close();
  cancel_.emit(asio::cancellation_type::terminal);
}

}  // namespace kiln::http
