#pragma once

// Sockets for code that blocks, with a deadline, instead of running an event loop.

#include <sys/socket.h>

#include <chrono>
#include <vector>

#include "core/net/socket_address.hpp"

namespace kiln {

/// An IP address and a port, as `bind` and `connect` take them.
struct TcpAddress {
  sockaddr_storage storage{};
  socklen_t size = 0;

  bool operator==(const TcpAddress& other) const;
};

/// At least one address, in the resolver's order. An error's message does not name the host.
Result<std::vector<TcpAddress>> resolve_host(const HostPort& host);

/// A non-blocking stream socket. Empty, with `errno` set, on failure.
Descriptor open_socket(int family);
void set_socket_option(int socket, int level, int option, int value);
/// A non-blocking socket with TCP_NODELAY. Empty on failure, with `errno` as for `poll_until`.
Descriptor connect_tcp(const TcpAddress& address, std::chrono::steady_clock::time_point deadline);

/// Waits for one of `poll`'s events. Otherwise sets `errno`: to ETIMEDOUT at the deadline.
bool poll_until(int fd, short events, std::chrono::steady_clock::time_point deadline);

}  // namespace kiln
