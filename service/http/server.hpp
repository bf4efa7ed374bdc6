#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "service/http/listener.hpp"
#include "service/http/request_log.hpp"
#include "service/http/route.hpp"
#include "service/http/server_settings.hpp"
#include "service/http/traffic.hpp"

namespace kiln::http {

/// Accepts connections and deals them to its I/O threads.
///
/// SIGTERM and SIGINT drain it: requests under way get their answers, new ones get `busy`, and a
/// second signal cuts that short. SIGHUP reloads the tokens and the certificate.
class Server {
 public:
  /// Reads the tokens and the certificate and binds the addresses, so that a mistake in them shows
  /// before anything slow is started. Throws `Failure`.
  Server(ServerSettings settings, const std::vector<ListenAddress>& addresses);
  ~Server();

  /// Binds one more address, before `run`. Throws `Failure`.
  void listen(const ListenAddress& address);

  /// As clients name them, such as "https://127.0.0.1:8443".
  std::vector<std::string> addresses() const;
  const Traffic& traffic() const;

  /// Serves until it has drained; no handler runs after that. Calls `each_second` on this thread.
  void run(const Routes& routes, spdlog::logger& request_log, std::function<void()> each_second);
  /// Starts the drain. May be called on any thread. The Unix sockets are gone when it returns.
  void stop();

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace kiln::http
