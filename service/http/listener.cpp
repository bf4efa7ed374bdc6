#include "service/http/listener.hpp"

#include <fcntl.h>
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

/// How long to wait for a previous service's lock: longer than its drain takes by default.
constexpr auto lock_timeout = 90s;

[[noreturn]] void cannot_listen(std::string_view where, const std::string& reason) {
  throw Failure{{ErrorCode::internal,
                 fmt::format("cannot listen on {}: {}; choose another address with --listen",
                             quote(where), reason)}};
}

bool is_loopback(const sockaddr_storage& address) {
  if (address.ss_family == AF_INET6) {
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6&>(address).sin6_addr);
  }
  return ntohl(reinterpret_cast<const sockaddr_in&>(address).sin_addr.s_addr) >> 24U ==
         IN_LOOPBACKNET;
}

bool is_answered(const UnixAddress& address) {
  const Descriptor probe = open_socket(AF_UNIX);
  return ::connect(probe.get(), address.get(), UnixAddress::size) == 0 || errno == EAGAIN;
}

Descriptor lock_socket_path(const std::string& path, const UnixAddress& address) {
  Descriptor file{
      ::open((path + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600)};
  if (!file) cannot_listen(path, errno_text());
  const auto deadline = std::chrono::steady_clock::now() + lock_timeout;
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
  if (!host) {
    return Error{ErrorCode::bad_request,
                 quote(text) + " is not unix:PATH or HOST:PORT, such as 127.0.0.1:7878"};
  }

  const auto addresses = resolve_host(*host);
  if (!addresses) {
    return Error{ErrorCode::bad_request,
                 fmt::format("{}: {}; give an address of this machine, or 0.0.0.0 for all",
                             quote(host->host), addresses.error().message)};
  }
  const auto ipv4 = std::ranges::find_if(
      *addresses, [](const TcpAddress& address) { return address.storage.ss_family == AF_INET; });
  const TcpAddress& chosen = ipv4 == addresses->end() ? addresses->front() : *ipv4;
  const Exposure exposure = is_loopback(chosen.storage) ? Exposure::loopback : Exposure::network;
  return ListenAddress{.exposure = exposure, .host = *host, .resolved = chosen};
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
  lock_ = lock_socket_path(path, *name);
  ::unlink(path.c_str());

  socket_ = open_socket(AF_UNIX);
  // The file takes the socket's mode, so there is no moment at which others could connect.
  if (::fchmod(socket(), S_IRUSR | S_IWUSR) != 0 ||
      ::bind(socket(), name->get(), UnixAddress::size) != 0 || ::listen(socket(), SOMAXCONN) != 0 ||
      ::lstat(path.c_str(), &status) != 0) {
    cannot_listen(path, errno_text());
  }
  inode_ = status.st_ino;
}

void Listener::bind_tcp() {
  auto& [storage, size] = address_.resolved;
  socket_ = open_socket(storage.ss_family);
  if (!socket_) cannot_listen(to_string(address_.host), errno_text());
  set_socket_option(socket(), SOL_SOCKET, SO_REUSEADDR, 1);
  // Accepted sockets inherit these. The probes find callers whose machine has gone silently.
  set_socket_option(socket(), IPPROTO_TCP, TCP_NODELAY, 1);
  set_socket_option(socket(), SOL_SOCKET, SO_KEEPALIVE, 1);
  set_socket_option(socket(), IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set_socket_option(socket(), IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set_socket_option(socket(), IPPROTO_TCP, TCP_KEEPCNT, 3);

  auto* name = reinterpret_cast<sockaddr*>(&storage);
  if (::bind(socket(), name, size) != 0 || ::listen(socket(), SOMAXCONN) != 0 ||
      ::getsockname(socket(), name, &size) != 0) {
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
