#include "client/transport/socket.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>

#include "core/base/files.hpp"

namespace kiln {
namespace {

using namespace std::chrono_literals;
using Cause = TransportError::Cause;

[[noreturn]] void throw_errno() {
  throw TransportError{Cause::down, errno_text()};
}

ino_t inode_of(int fd) {
  struct stat status{};
  return ::fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

class Socket final : public Stream {
 public:
  explicit Socket(Descriptor socket) : socket_{std::move(socket)} {}

  ~Socket() override {
    // The host program may have closed every descriptor, as daemons do, and reused the number.
    if (inode_of(socket_.get()) != inode_) socket_.release();
  }

  void on_silence(OnSilence handler) override { on_silence_ = std::move(handler); }

  void send(std::string_view head, std::string_view body, Deadline deadline) override {
    while (!head.empty() || !body.empty()) {
      std::array parts{iovec{const_cast<char*>(head.data()), head.size()},
                       iovec{const_cast<char*>(body.data()), body.size()}};
      const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
      if (const ssize_t sent = ::sendmsg(socket_.get(), &message, MSG_NOSIGNAL); sent >= 0) {
        const std::size_t of_head = std::min(head.size(), static_cast<std::size_t>(sent));
        head.remove_prefix(of_head);
        body.remove_prefix(sent - of_head);
      } else {
        if (errno != EAGAIN && errno != EINTR) throw_errno();
        wait(POLLOUT, deadline);
      }
    }
  }

  std::size_t receive(std::span<char> buffer, Deadline deadline) override {
    while (true) {
      wait(POLLIN, deadline);
      const ssize_t count = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
      if (count >= 0) return count;
      if (errno != EAGAIN && errno != EINTR) throw_errno();
    }
  }

  bool is_reusable() const override {
    pollfd idle{socket_.get(), POLLIN};
    return ::getpid() == owner_ && inode_of(idle.fd) == inode_ && ::poll(&idle, 1, 0) == 0;
  }

 private:
  void wait(short events, Deadline deadline) const {
    while (!wait_for(socket_.get(), events, std::min(deadline, Deadline::clock::now() + silence))) {
      if (Deadline::clock::now() >= deadline) {
        throw TransportError{Cause::timeout, "no reply came in time"};
      }
      if (on_silence_) on_silence_(deadline);
    }
  }

  Descriptor socket_;
  ino_t inode_ = inode_of(socket_.get());
  pid_t owner_ = ::getpid();
  OnSilence on_silence_;
};

Descriptor open_socket(int family) {
  constexpr int first_free = STDERR_FILENO + 1;
  Descriptor socket{::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  // In a program started with stdout closed, its output must not end up in the socket.
  if (socket && socket.get() < first_free) {
    return Descriptor{::fcntl(socket.get(), F_DUPFD_CLOEXEC, first_free)};
  }
  return socket;
}

Descriptor connect_unix(const std::string& path, Deadline deadline) {
  const auto address = UnixAddress::of(path);
  if (!address) throw_errno();
  Descriptor socket = open_socket(AF_UNIX);
  if (!socket) throw_errno();
  while (::connect(socket.get(), address->get(), UnixAddress::size) != 0) {
    // EAGAIN is a full backlog, whose end `poll` does not report.
    if (errno != EAGAIN || Deadline::clock::now() > deadline) throw_errno();
    std::this_thread::sleep_for(2ms);
  }
  return socket;
}

/// 0, or the reason as an `errno`.
int connect_within(int socket, const addrinfo& address, Deadline deadline) {
  if (::connect(socket, address.ai_addr, address.ai_addrlen) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  if (!wait_for(socket, POLLOUT, deadline)) return ETIMEDOUT;
  int error = 0;
  socklen_t size = sizeof error;
  return ::getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

void tune(int socket) {
  const auto set = [&](int level, int option, int value) {
    ::setsockopt(socket, level, option, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  // A job may rightly take minutes, so only probes can tell that its machine is gone.
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 10);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 60'000);
}

Descriptor connect_tcp(const HostPort& host, Deadline deadline) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  const std::string port = std::to_string(host.port);
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(host.host.c_str(), port.c_str(), &hints, &found)) {
    throw TransportError{Cause::down, ::gai_strerror(error)};
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses{found, ::freeaddrinfo};

  int error = 0;
  for (const addrinfo* address = found; address; address = address->ai_next) {
    // An address that stays silent leaves time for the next.
    const auto now = Deadline::clock::now();
    const Deadline share = address->ai_next ? now + (deadline - now) / 2 : deadline;
    Descriptor socket = open_socket(address->ai_family);
    error = socket ? connect_within(socket.get(), *address, share) : errno;
    if (error == 0) {
      tune(socket.get());
      return socket;
    }
  }
  throw TransportError{error == ETIMEDOUT ? Cause::timeout : Cause::down,
                       std::generic_category().message(error)};
}

}  // namespace

std::unique_ptr<Stream> connect_socket(const ServerAddress& address, Deadline deadline) {
  return std::make_unique<Socket>(address.scheme == ServerAddress::Scheme::unix_socket
                                      ? connect_unix(address.socket_path, deadline)
                                      : connect_tcp(address.host, deadline));
}

bool wait_for(int fd, short events, Deadline deadline) {
  using std::chrono::milliseconds;
  while (true) {
    const auto left = std::chrono::ceil<milliseconds>(deadline - Deadline::clock::now());
    const auto slice = std::clamp<milliseconds>(left, 0ms, 1h);
    pollfd watched{.fd = fd, .events = events};
    const int ready = ::poll(&watched, 1, static_cast<int>(slice.count()));
    if (ready > 0) return true;
    if (ready < 0 && errno != EINTR) throw_errno();
    if (left <= 0ms) return false;
  }
}

}  // namespace kiln
