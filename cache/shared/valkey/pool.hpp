#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "cache/shared/valkey/connection.hpp"

namespace kiln {

/// Who calls a server.
enum class ValkeyCaller : std::uint8_t {
  request,  ///< Must not wait for a server that is known to be down, nor for DNS.
  monitor,  ///< Tries servers that are down too, and resolves their names again.
};

/// Connections to any number of servers that take the same login. Safe to share between threads.
///
/// A connection is used for five seconds at most. That bounds how long a node stays with an old
/// primary that still takes writes after a name or a load balancer has moved on, and how long it
/// uses an old certificate.
class ValkeyPool {
 public:
  /// `tls` is null for plain text, or must outlive this.
  ValkeyPool(ValkeyLogin login, std::uint16_t database, const ValkeyTls* tls,
             std::chrono::milliseconds timeout)
      : login_{std::move(login)}, database_{database}, tls_{tls}, timeout_{timeout} {}

  /// A reply for each command. If the server fails, or answers with an error such as READONLY, its
  /// connections are closed and it counts as down until it answers the monitor. An error names the
  /// server.
  Result<std::vector<resp::Value>> exchange(const HostPort& server, const resp::Pipeline& commands,
                                            ValkeyCaller caller);
  bool is_down(const HostPort& server) const;
  /// Forgets the other servers, and closes connections that are too old to use.
  void keep_only(std::span<const HostPort> servers);

 private:
  using Connection = std::unique_ptr<ValkeyConnection>;

  struct Server {
    std::vector<TcpAddress> ips;  ///< The one that last worked comes first.
    ValkeyConnection::Clock::time_point resolved;
    std::vector<Connection> idle;
    bool is_down = false;
  };

  void resolve(const HostPort& server, ValkeyCaller caller);
  Connection take_idle(const HostPort& server);
  Connection open(const HostPort& server);
  void log_in(ValkeyConnection& connection) const;

  const ValkeyLogin login_;
  const std::uint16_t database_;
  const ValkeyTls* const tls_;
  const std::chrono::milliseconds timeout_;
  mutable std::mutex mutex_;
  std::map<HostPort, Server> servers_;
};

}  // namespace kiln
