#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <chrono>
#include <memory>

#include "service/api/access.hpp"
#include "service/http/peer.hpp"
#include "service/http/request_log.hpp"
#include "service/http/route.hpp"
#include "service/http/server_settings.hpp"
#include "service/http/traffic.hpp"

namespace kiln::http {

/// What every connection of a server shares.
struct Site {
  const Routes& routes;
  const Access& access;
  const ConnectionLimits& limits;
  Traffic& traffic;
  spdlog::logger& log;
};

struct Accepted {
  Descriptor socket;
  Exposure exposure;
  std::shared_ptr<TlsIdentity> identity;  ///< Null: no TLS.
  Gauge::Share seat;
  bool is_one_too_many;  ///< It is told so, and closed.
};

/// One connection's requests, one after the other. For its context's thread alone.
///
/// It sets no timer and does not watch its socket while a call is under way, which would cost every
/// hit several system calls. Its owner calls `check` now and then instead.
class Session {
 public:
  using Clock = std::chrono::steady_clock;

  Session(boost::asio::io_context& context, const Site& site, Accepted accepted);

  /// To be spawned with `cancellation()`. Ends when the connection does.
  boost::asio::awaitable<void> run();
  boost::asio::cancellation_slot cancellation() { return cancel_.slot(); }

  /// Ends the session if its peer is too slow or has left, or if it idles in a stopping server.
  void check(Clock::time_point now);
  void abort();

 private:
  enum class Phase : std::uint8_t { idle, transferring, working };
  struct Exchange;

  boost::asio::awaitable<Persistence> serve_one();
  boost::asio::awaitable<Response> respond(Exchange& exchange);
  std::optional<Response> admit(Exchange& exchange) const;
  void record(const Exchange& exchange, std::string_view id, const Response& response) const;

  boost::asio::awaitable<void> receive(std::size_t room);
  boost::asio::awaitable<void> send(std::string_view head, std::vector<std::string_view> body = {});
  boost::asio::awaitable<void> linger();
  void begin_transfer();
  void note_progress(std::size_t bytes);

  const Site& site_;
  Accepted accepted_;
  Peer peer_;
  boost::beast::flat_buffer buffer_;
  boost::asio::cancellation_signal cancel_;
  Phase phase_ = Phase::transferring;
  Clock::time_point deadline_;
  std::size_t progress_ = 0;  // Bytes moved since the deadline was set.
};

}  // namespace kiln::http
