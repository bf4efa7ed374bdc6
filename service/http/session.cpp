#include "service/http/session.hpp"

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

Error out_of_body_memory() {
  return {ErrorCode::busy, "the requests and replies under way fill their share of --body-memory"};
}

}  // namespace

struct Session::Exchange {
  explicit Exchange(Traffic& traffic)
      : request{.traffic = traffic},
        in_flight{traffic.requests},
        memory{traffic.bodies, request.caller.tenant, BodyMemory::Direction::request} {}

  RequestParser parser;
  Request request;
  Gauge::Share in_flight;
  BodyMemory::Hold memory;
  const Route* route = nullptr;
  Clock::time_point started = Clock::now();
};

Session::Session(asio::io_context& context, const Site& site, Accepted accepted)
    : site_{site},
      accepted_{std::move(accepted)},
      peer_{context, std::move(accepted_.socket), accepted_.identity} {
  begin_transfer();
}

asio::awaitable<void> Session::run() {
  co_await peer_.handshake();
  for (Persistence next = Persistence::keep_alive; next == Persistence::keep_alive;) {
    if (buffer_.size() == 0) co_await receive(small_read);
    next = co_await serve_one();
    if (buffer_.capacity() >= large_read) buffer_.shrink_to_fit();
    phase_ = Phase::idle;
    deadline_ = Clock::now() + idle_timeout;
  }
  co_await linger();
}

asio::awaitable<Persistence> Session::serve_one() {
  begin_transfer();
  Exchange exchange{site_.traffic};
  const RequestHead& head = exchange.request.head;
  Response response;
  try {
    response = co_await respond(exchange);
  } catch (const Refusal& refusal) {
    response = problem(head, refusal.error(), refusal.status());
  } catch (const Failure& failure) {
    response = problem(head, failure.error());
  } catch (const boost::system::system_error& error) {
    if (phase_ != Phase::working || error.code() == asio::error::operation_aborted) throw;
    response = problem(head, {ErrorCode::internal, error.what()});
  } catch (const std::bad_alloc&) {
    response = problem(head, {ErrorCode::busy, "the service is out of memory"});
  } catch (const std::exception& error) {
    response = problem(head, {ErrorCode::internal, error.what()});
  }
  std::exchange(exchange.request.body, {});
  exchange.parser.take_body();  // What came of a request that was refused halfway.
  exchange.memory.set(0);
  site_.traffic.shared_bodies.share(exchange.request.caller.tenant, response);

  const bool goes_on =
      exchange.parser.keeps_alive() && !site_.traffic.stopping && !accepted_.is_one_too_many;
  const Persistence persistence = goes_on ? Persistence::keep_alive : Persistence::close;
  const std::string id = request_id(exchange.parser.proposed_id());
  record(exchange, id, response);
  const std::string response_head = head_of(response, id, persistence);
  std::vector<std::string_view> content;
  if (head.method != "HEAD") content = response.content();
  co_await send(response_head, std::move(content));
  co_return persistence;
}

asio::awaitable<Response> Session::respond(Exchange& exchange) {
  RequestParser& parser = exchange.parser;
  while (!parser.read_head(buffer_)) co_await receive(small_read);
  exchange.in_flight.set(1);
  exchange.request.head = parser.head();
  if (auto refusal = admit(exchange)) co_return std::move(*refusal);

  for (bool invited = !parser.expects_continue();;) {
    if (!exchange.memory.try_resize(parser.body_size())) throw Failure{out_of_body_memory()};
    if (parser.read_body(buffer_)) break;
    if (!std::exchange(invited, true)) co_await send("HTTP/1.1 100 Continue\r\n\r\n");
    co_await receive(std::clamp(parser.body_size(), small_read, large_read));
  }
  exchange.request.body = parser.take_body();
  phase_ = Phase::working;
  co_return co_await exchange.route->handler(exchange.request);
}

/// Decides by the head alone, so that a caller without rights cannot make the service hold a body.
std::optional<Response> Session::admit(Exchange& exchange) const {
  Request& request = exchange.request;
  const RequestHead& head = request.head;
  if (accepted_.is_one_too_many) {
    return problem(head,
                   {ErrorCode::busy, fmt::format("the service has its limit of {} connections",
                                                 site_.limits.connections)});
  }
  Match found = match(site_.routes, head);
  if (!found.route && found.allowed.empty()) {
    return problem(head,
                   {ErrorCode::not_found, fmt::format("there is no route {}", quote(head.path()))});
  }
  if (!found.route) {
    const std::string message = fmt::format("{} takes only {}", quote(head.path()), found.allowed);
    Response response = problem(head, {ErrorCode::bad_request, message}, 405);
    response.fields = fmt::format("Allow: {}\r\n", found.allowed);
    return response;
  }
  exchange.route = found.route;
  request.parameter = std::move(found.parameter);

  auto caller = site_.access.admit(head, accepted_.exposure, found.route->role);
  if (!caller) return problem(head, caller.error());
  request.caller = std::move(*caller);
  if (head.only_reads() && !exchange.parser.is_whole()) {
    return problem(head, {ErrorCode::bad_request, "a GET request cannot have a body"});
  }
  if (site_.traffic.stopping && found.route->role != Role::anyone) {
    return problem(head, {ErrorCode::busy, "the service is stopping"});
  }
  return std::nullopt;
}

void Session::record(const Exchange& exchange, std::string_view id,
                     const Response& response) const {
  const auto took = duration_cast<std::chrono::microseconds>(Clock::now() - exchange.started);
  if (exchange.route) site_.traffic.latencies.at(exchange.route->path).observe(took);
  if (response.error) site_.traffic.errors.at(static_cast<std::size_t>(*response.error)).add();
  log_request(site_.log, id, exchange.request, response, took);
}

asio::awaitable<void> Session::receive(std::size_t room) {
  const std::size_t count = co_await peer_.read_some(buffer_.prepare(room));
  buffer_.commit(count);
  note_progress(count);
}

asio::awaitable<void> Session::send(std::string_view head, std::vector<std::string_view> body) {
  begin_transfer();
  std::vector<asio::const_buffer> pieces;
  pieces.reserve(1 + body.size());
  pieces.push_back(asio::buffer(head));
  for (const std::string_view piece : body) pieces.push_back(asio::buffer(piece));
  for (std::size_t sent = peer_.write_now(pieces); sent < asio::buffer_size(pieces);) {
    note_progress(sent);
    while (sent >= pieces.front().size()) {
      sent -= pieces.front().size();
      pieces.erase(pieces.begin());
    }
    pieces.front() += sent;
    sent = co_await peer_.write_some(pieces);
  }
}

/// Closing with unread bytes resets the connection, and the peer could lose the reply.
asio::awaitable<void> Session::linger() {
  peer_.finish_sending();
  phase_ = Phase::transferring;
  deadline_ = Clock::now() + linger_timeout;
  buffer_.clear();
  while (true) co_await peer_.read_some(buffer_.prepare(limits::progress_bytes));
}

void Session::begin_transfer() {
  phase_ = Phase::transferring;
  deadline_ = Clock::now() + site_.limits.client_timeout;
  progress_ = 0;
}

void Session::note_progress(std::size_t bytes) {
  progress_ += bytes;
  if (progress_ >= limits::progress_bytes) begin_transfer();
}

void Session::check(Clock::time_point now) {
  const bool unwanted = phase_ == Phase::idle && site_.traffic.stopping;
  if (phase_ == Phase::working ? peer_.has_left() : unwanted || now > deadline_) abort();
}

void Session::abort() {
  peer_.close();
  cancel_.emit(asio::cancellation_type::terminal);
}

}  // namespace kiln::http
