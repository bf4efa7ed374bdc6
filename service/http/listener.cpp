#include "service/http/listener.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "core/base/text.hpp"
#include "core/system/home.hpp"

namespace kiln::http {
namespace {

using namespace std::chrono_literals;

constexpr int socket_type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
/// Longer than a drain takes by default.
constexpr auto succession_timeout = 90s;

[[noreturn]] void cannot_listen(std::string_view where, const std::string& reason) {
  throw Failure{
      {ErrorCode::internal, fmt::format("cannot listen on {}: {}", quote(where), reason)}};
}

bool is_loopback(const sockaddr_storage& address) {
  if (address.ss_family == AF_INET6) {
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6&>(address).sin6_addr);
  }
  return ntohl(reinterpret_cast<const sockaddr_in&>(address).sin_addr.s_addr) >> 24U ==
         IN_LOOPBACKNET;
}

bool is_answered(const UnixAddress& address) {
  const Descriptor probe{::socket(AF_UNIX, socket_type, 0)};
  return ::connect(probe.get(), address.get(), UnixAddress::size) == 0 || errno == EAGAIN;
}

Descriptor take_over(const std::string& path, const UnixAddress& address) {
  Descriptor file{
      ::open((path + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)};
  if (!file) cannot_listen(path, errno_text());
  const auto deadline = std::chrono::steady_clock::now() + succession_timeout;
  while (true) {
    if (is_answered(address)) cannot_listen(path, "another service is listening there");
    struct flock lock{.l_type = F_WRLCK};
    if (::fcntl(file.get(), F_SETLK, &lock) == 0) return file;
    if (errno != EAGAIN && errno != EACCES) cannot_listen(path, errno_text());
    if (std::chrono::steady_clock::now() > deadline) {
      cannot_listen(path, "another service holds its lock, perhaps on another machine");
    }
    std::this_thread::sleep_for(10ms);
  }
}

}  // namespace

Result<ListenAddress> ListenAddress::parse(std::string_view text) {
  if (constexpr std::string_view scheme = "unix:"; text.starts_with(scheme) && text != scheme) {
    return ListenAddress{.path = std::filesystem::absolute(text.substr(scheme.size()))};
  }
  const auto host = parse_host_port(text);
  if (!host) return Error{ErrorCode::bad_request, quote(text) + " is not unix:PATH or HOST:PORT"};

  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          ::getaddrinfo(host->host.c_str(), std::to_string(host->port).c_str(), &hints, &found)) {
    return Error{ErrorCode::bad_request,
                 fmt::format("{}: {}", quote(host->host), ::gai_strerror(error))};
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses{found, ::freeaddrinfo};
  const addrinfo* chosen = found;
  while (chosen && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (!chosen) chosen = found;

  ListenAddress address{.host = *host, .resolved_size = chosen->ai_addrlen};
  std::memcpy(&address.resolved, chosen->ai_addr, chosen->ai_addrlen);
  address.exposure = is_loopback(address.resolved) ? Exposure::loopback : Exposure::network;
  return address;
}

Listener::Listener(ListenAddress address) : address_{std::move(address)} {
  if (address_.exposure == Exposure::owner) {
    bind_unix();
  } else {
    bind_tcp();
  }
}

void Listener::bind_unix() {
  const std::string& path = address_.path;
  make_private_directory(std::filesystem::path{path}.parent_path()).value();
  const auto name = UnixAddress::of(path);
  if (!name) cannot_listen(path, errno_text());
  struct stat status{};
  if (::lstat(path.c_str(), &status) == 0 && !S_ISSOCK(status.st_mode)) {
    cannot_listen(path, "a file that is not a socket is there");
  }
  lock_ = take_over(path, *name);
  ::unlink(path.c_str());

  socket_ = Descriptor{::socket(AF_UNIX, socket_type, 0)};
  // The file takes the socket's mode, so there is no moment at which others could connect.
  if (::fchmod(socket(), S_IRUSR | S_IWUSR) != 0 ||
      ::bind(socket(), name->get(), UnixAddress::size) != 0 || ::listen(socket(), SOMAXCONN) != 0 ||
      ::lstat(path.c_str(), &status) != 0) {
    cannot_listen(path, errno_text());
  }
  inode_ = status.st_ino;
}

void Listener::bind_tcp() {
  socket_ = Descriptor{::socket(address_.resolved.ss_family, socket_type, 0)};
  if (!socket_) cannot_listen(to_string(address_.host), errno_text());
  const auto set = [&](int level, int option, int value) {
    ::setsockopt(socket(), level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_REUSEADDR, 1);
  // Accepted sockets inherit these. The probes find callers whose machine has gone silently.
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);

  auto* name = reinterpret_cast<sockaddr*>(&address_.resolved);
  if (::bind(socket(), name, address_.resolved_size) != 0 || ::listen(socket(), SOMAXCONN) != 0 ||
      ::getsockname(socket(), name, &address_.resolved_size) != 0) {
    cannot_listen(to_string(address_.host), errno_text());
  }
  address_.host.port =
      ntohs(name->sa_family == AF_INET6 ? reinterpret_cast<sockaddr_in6*>(name)->sin6_port
                                        : reinterpret_cast<sockaddr_in*>(name)->sin_port);
}

void Listener::withdraw() const {
  if (address_.exposure == Exposure::owner && !is_withdrawn()) ::unlink(address_.path.c_str());
}

bool Listener::is_withdrawn() const {
  if (address_.exposure != Exposure::owner) return false;
  struct stat status{};
  return ::lstat(address_.path.c_str(), &status) == 0 ? status.st_ino != inode_ : errno == ENOENT;
}

}  // namespace kiln::http
