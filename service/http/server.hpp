#pragma once

#include <boost/asio/signal_set.hpp>
#include <deque>

#include "service/http/file_watch.hpp"
#include "service/http/io_thread.hpp"
#include "service/http/listener.hpp"

namespace kiln::http {

/// Accepts connections and hands them to its I/O threads in turn.
///
/// SIGTERM and SIGINT drain it: it stops once the requests under way have their replies, or at a
/// second signal.
class Server {
 public:
  /// Reads the certificate and binds the addresses, so that a mistake in them shows before anything
  /// slow is started. Throws `Failure`.
  Server(ServerSettings settings, const std::vector<ListenAddress>& addresses);

  /// Binds one more address, before `run`. Throws `Failure`.
  void listen(const ListenAddress& address) { listeners_.emplace_back(address); }
  /// As clients name them, such as "https://127.0.0.1:8443".
  std::vector<std::string> addresses() const;
  ServerState& state() { return state_; }

  /// Serves until it has drained; no handler runs after that. On this thread it calls
  /// `each_second`, and `reload` at SIGHUP or when one of `watched` changes.
  void run(HandlerFactory new_handler, const FileWatch& watched,
           const std::function<void()>& reload, std::function<void()> each_second);
  /// For new connections. After a failure the old certificate still holds. On `run`'s thread only.
  Result<void> load_certificate();
  /// Starts the drain. May be called on any thread. The Unix sockets are gone when it returns.
  void stop();

 private:
  using Loop = boost::asio::awaitable<void>;

  void spawn(Loop loop);
  Loop accept(const Listener& listener, std::deque<IoThread>& threads);
  void hand_over(Descriptor socket, Exposure exposure, IoThread& thread);
  Loop handle_signals(std::function<void()> reload);
  Loop tick(std::function<void()> each_second);
  Loop drain();

  ServerState state_;
  std::shared_ptr<TlsIdentity> identity_;
  std::deque<Listener> listeners_;
  boost::asio::io_context context_{1};
  boost::asio::signal_set signals_{context_};
};

}  // namespace kiln::http
