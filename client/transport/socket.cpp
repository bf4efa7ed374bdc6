#include "client/transport/socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "client/transport/call_limits.hpp"
#include "core/base/text.hpp"
#include "core/net/tcp.hpp"

namespace kiln {
namespace {

using namespace std::chrono_literals;
using Cause = TransportError::Cause;

constexpr std::string_view a_connection = "a connection to the service";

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
    // A forked child's copy would keep the connection open, and so an abandoned job running.
    if (socket_ && ::getpid() == owner_) ::shutdown(socket_.get(), SHUT_RDWR);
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
        throw TransportError{Cause::overdue, "no reply came in time"};
      }
      if (on_silence_) on_silence_(deadline);
    }
  }

  Descriptor socket_;
  ino_t inode_ = inode_of(socket_.get());
  pid_t owner_ = ::getpid();
  OnSilence on_silence_;
};

Descriptor connect_unix(const std::string& path, Deadline deadline) {
  const auto address = UnixAddress::of(path);
  if (!address) throw_errno();
  Descriptor socket = open_socket(AF_UNIX);
  if (!socket) throw_errno();
  while (::connect(socket.get(), address->get(), UnixAddress::size) != 0) {
    if (errno == EACCES) {
      throw TransportError{Cause::down, errno_text(),
                           "ask the socket's owner for access, or change KILN_SERVER"};
    }
    // EAGAIN means a full backlog, and `poll` does not report when there is room again.
    if (errno != EAGAIN || Deadline::clock::now() > deadline) throw_errno();
    sleep_within_call(after(2ms), a_connection);
  }
  return socket;
}

Descriptor connect_host(const HostPort& host, Deadline deadline) {
  const auto addresses = resolve_host(host);
  if (!addresses) {
    throw TransportError{
        Cause::down,
        fmt::format("the host {} is not found: {}", quote(host.host), addresses.error().message),
        "check the name's spelling, or use an IP address in KILN_SERVER"};
  }
  for (const TcpAddress& address : *addresses) {
    // Each address but the last gets half of the remaining time, in case it stays silent.
    const auto now = Deadline::clock::now();
    const Deadline share = &address == &addresses->back() ? deadline : now + (deadline - now) / 2;
    if (Descriptor socket = connect_tcp(address, share)) {
      // A job may take minutes without a byte, so only probes can tell that its machine is gone.
      set_socket_option(socket.get(), SOL_SOCKET, SO_KEEPALIVE, 1);
      set_socket_option(socket.get(), IPPROTO_TCP, TCP_KEEPIDLE, 10);
      set_socket_option(socket.get(), IPPROTO_TCP, TCP_KEEPINTVL, 5);
      set_socket_option(socket.get(), IPPROTO_TCP, TCP_USER_TIMEOUT, 60'000);
      return socket;
    }
  }
  throw TransportError{errno == ETIMEDOUT ? Cause::timeout : Cause::down, errno_text()};
}

}  // namespace

std::unique_ptr<Stream> connect_socket(const ServerAddress& address, Deadline deadline) {
  if (address.scheme == ServerAddress::Scheme::unix_socket) {
    return std::make_unique<Socket>(connect_unix(address.socket_path, deadline));
  }
  // Nothing interrupts the look-up of a name.
  return std::make_unique<Socket>(finish_apart(
      a_connection, [host = address.host, end = std::min(deadline, CallScope::deadline())] {
        return connect_host(host, end);
      }));
}

bool wait_for(int fd, short events, Deadline deadline) {
  for (Deadline until = Deadline::min(); until < deadline;) {
    CallScope::check("the service's reply").value();
    until = CallScope::next_check(deadline);
    if (poll_until(fd, events, until)) return true;
    if (errno != ETIMEDOUT) throw_errno();
  }
  return false;
}

}  // namespace kiln
