#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <chrono>
#include <memory>

#include "service/http/server_socket.hpp"
#include "service/http/server_state.hpp"

namespace kiln::http {

struct AcceptedSocket {
  Descriptor socket;
  Exposure exposure;
  std::shared_ptr<TlsIdentity> identity;  ///< Null: no TLS.
  Gauge::Ticket ticket;                   ///< Of `ServerState::connections`.
  bool is_over_limit;                     ///< Its first request is refused, and it is closed.
};

/// Serves one connection's requests, one after the other. For its context's thread alone.
///
/// It sets no timer and does not watch its socket while a handler runs, which would cost every
/// request several system calls. Its `IoThread` calls `check` four times a second instead.
class ServerConnection {
 public:
  using Clock = std::chrono::steady_clock;

  ServerConnection(boost::asio::io_context& context, ServerState& server, AcceptedSocket accepted);

  /// To be spawned with `cancellation()`. Ends when the connection does.
  boost::asio::awaitable<void> run();
  boost::asio::cancellation_slot cancellation() { return cancel_.slot(); }

  /// Aborts if the caller is too slow or has left, or if it idles while the server stops.
  void check(Clock::time_point now);
  void abort();

 private:
  enum class Phase : std::uint8_t { idle, transferring, handling };
  struct Exchange;

  boost::asio::awaitable<Persistence> serve_one();
  boost::asio::awaitable<Response> respond(Exchange& exchange);

  boost::asio::awaitable<void> receive(std::size_t room);
  boost::asio::awaitable<void> send(Buffers pieces);
  boost::asio::awaitable<void> linger();
  void begin_transfer();
  void note_progress(std::size_t bytes);

  ServerState& server_;
  AcceptedSocket accepted_;
  ServerSocket stream_;
  const std::string peer_ = stream_.peer();
  boost::beast::flat_buffer buffer_;
  boost::asio::cancellation_signal cancel_;
  bool lacks_tls_ = false;  // Plain HTTP came to a TLS port. It is told so, and nothing else.
  Phase phase_ = Phase::transferring;
  Clock::time_point deadline_;
  std::size_t progress_ = 0;  // Bytes moved since the deadline was set.
};

}  // namespace kiln::http
