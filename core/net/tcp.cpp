#include "core/net/tcp.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>

namespace kiln {

using namespace std::chrono;

bool TcpAddress::operator==(const TcpAddress& other) const {
  return size == other.size && std::memcmp(&storage, &other.storage, size) == 0;
}

Result<std::vector<TcpAddress>> resolve_host(const HostPort& host) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  const std::string port = std::to_string(host.port);
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(host.host.c_str(), port.c_str(), &hints, &found)) {
    return Error{ErrorCode::unreachable, ::gai_strerror(error)};
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{found, ::freeaddrinfo};
  std::vector<TcpAddress> addresses;
  for (; found; found = found->ai_next) {
    addresses.push_back({.size = found->ai_addrlen});
    std::memcpy(&addresses.back().storage, found->ai_addr, found->ai_addrlen);
  }
  return addresses;
}

Descriptor open_socket(int family) {
  constexpr int first_free = STDERR_FILENO + 1;
  Descriptor socket{::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  // In a program started with stdout closed, its output must not end up in the socket.
  if (socket && socket.get() < first_free) {
    return Descriptor{::fcntl(socket.get(), F_DUPFD_CLOEXEC, first_free)};
  }
  return socket;
}

void set_socket_option(int socket, int level, int option, int value) {
  ::setsockopt(socket, level, option, &value, sizeof value);
}

Descriptor connect_tcp(const TcpAddress& address, steady_clock::time_point deadline) {
  Descriptor socket = open_socket(address.storage.ss_family);
  if (!socket) return {};
  set_socket_option(socket.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  const auto* name = reinterpret_cast<const sockaddr*>(&address.storage);
  if (::connect(socket.get(), name, address.size) == 0) return socket;
  if (errno != EINPROGRESS || !poll_until(socket.get(), POLLOUT, deadline)) return {};
  int error = 0;
  socklen_t size = sizeof error;
  if (::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size) != 0) return {};
  if (error == 0) return socket;
  errno = error;
  return {};
}

bool poll_until(int fd, short events, steady_clock::time_point deadline) {
  milliseconds left{};
  do {
    left = std::clamp<milliseconds>(ceil<milliseconds>(deadline - steady_clock::now()), 0ms, 1h);
    pollfd watched{.fd = fd, .events = events};
    const int ready = ::poll(&watched, 1, static_cast<int>(left.count()));
    if (ready > 0) return true;
    if (ready < 0 && errno != EINTR) return false;
  } while (left > 0ms);
  errno = ETIMEDOUT;
  return false;
}

}  // namespace kiln
