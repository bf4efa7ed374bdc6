#include "cache/shared/valkey/connection.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/bio.h>
#include <openssl/err.h>
#include <poll.h>

#include <array>

#include "core/base/text.hpp"

namespace kiln {
namespace {

using namespace std::chrono_literals;
using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

constexpr int timeouts_a_call = 10;
constexpr std::size_t piece_bytes = 64 << 10;
/// All files of one job, and what it takes to hold them.
constexpr std::size_t reply_memory = limits::job_bytes + 64 * limits::mib;

[[noreturn]] void fail(std::string message) {
  throw Failure{{ErrorCode::unreachable, std::move(message)}};
}

Addresses look_up(const std::string& host, std::uint16_t port) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    fail(::gai_strerror(error));
  }
  return {found, ::freeaddrinfo};
}

std::string cause_of_failure(BIO* stream) {
  const std::string system_error = errno == 0 ? "the connection was closed" : errno_text();
  const std::string tls_error = take_tls_error();
  return fmt::format("{}{}", tls_error.empty() ? system_error : tls_error,
                     lacks_client_certificate(stream)
                         ? "; it asks for a client certificate (--shared-cert and --shared-key)"
                         : "");
}

}  // namespace

std::vector<std::string> resolve_host(const std::string& host) {
  std::vector<std::string> ips;
  const Addresses addresses = look_up(host, 0);
  for (const addrinfo* address = addresses.get(); address; address = address->ai_next) {
    std::array<char, NI_MAXHOST> ip{};
    if (::getnameinfo(address->ai_addr, address->ai_addrlen, ip.data(), ip.size(), nullptr, 0,
                      NI_NUMERICHOST) == 0) {
      ips.emplace_back(ip.data());
    }
  }
  if (ips.empty()) fail("it has no IP address");
  return ips;
}

void ValkeyConnection::FreeStream::operator()(BIO* stream) const noexcept {
  BIO_free_all(stream);
  ERR_clear_error();  // Saying goodbye to a server that is gone fails.
}

template <class Call>
std::size_t ValkeyConnection::complete(Call call) {
  while (true) {
    ERR_clear_error();
    errno = 0;
    if (const auto count = call(stream_.get()); count > 0) return count;
    if (!BIO_should_retry(stream_.get())) fail(cause_of_failure(stream_.get()));
    wait_for(BIO_should_write(stream_.get()) ? POLLOUT : POLLIN);
  }
}

ValkeyConnection::ValkeyConnection(const HostPort& server, const std::string& ip,
                                   const ValkeyTls* tls, std::chrono::milliseconds timeout)
    : timeout_{timeout}, deadline_{opened_ + timeouts_a_call * timeout}, buffer_(piece_bytes) {
  connect(ip, server.port);
  stream_.reset(BIO_new_socket(socket_.get(), BIO_NOCLOSE));
  if (!stream_) throw std::bad_alloc{};
  if (!tls) return;

  BIO* session = tls->new_session(server.host);
  stream_.reset(BIO_push(session, stream_.release()));
  complete([](BIO* stream) { return BIO_do_handshake(stream); });
  if (!tls->is_peer_named_right(session, server.host)) {
    fail("certificate verify failed: it is for another host");
  }
}

std::vector<resp::Value> ValkeyConnection::exchange(const resp::Pipeline& commands) {
  deadline_ = Clock::now() + timeouts_a_call * timeout_;
  for (std::string_view rest = commands.bytes(); !rest.empty();) {
    const int size = static_cast<int>(std::min(rest.size(), limits::mib));
    rest.remove_prefix(complete([&](BIO* stream) { return BIO_write(stream, rest.data(), size); }));
  }
  const auto receive = [&] {
    const auto read = [&](BIO* stream) { return BIO_read(stream, buffer_.data(), piece_bytes); };
    return std::string_view{buffer_.data(), complete(read)};
  };
  return resp::read_replies(receive, commands.size(), reply_memory);
}

bool ValkeyConnection::is_idle() const {
  pollfd watched{.fd = socket_.get(), .events = POLLIN};
  return ::poll(&watched, 1, 0) == 0;
}

void ValkeyConnection::connect(const std::string& ip, std::uint16_t port) {
  const Addresses address = look_up(ip, port);
  socket_ = Descriptor{::socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!socket_) fail(errno_text());
  const int on = 1;
  ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (::connect(socket_.get(), address->ai_addr, address->ai_addrlen) == 0) return;
  if (errno != EINPROGRESS) fail(errno_text());
  wait_for(POLLOUT);
  int error = 0;
  socklen_t size = sizeof error;
  if (::getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size) != 0) error = errno;
  if (error != 0) fail(std::generic_category().message(error));
}

void ValkeyConnection::wait_for(short events) const {
  const Clock::time_point end = std::min(Clock::now() + timeout_, deadline_);
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(end - Clock::now());
    if (left <= 0ms) fail("no answer in time");
    pollfd watched{.fd = socket_.get(), .events = events};
    const int ready = ::poll(&watched, 1, static_cast<int>(std::min(left, 60'000ms).count()));
    if (ready > 0) return;
    if (ready < 0 && errno != EINTR) fail(errno_text());
  }
}

}  // namespace kiln
