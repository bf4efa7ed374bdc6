#include "service/http/server_socket.hpp"

#include <netdb.h>
#include <poll.h>

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <optional>

#include "core/base/text.hpp"
#include "core/net/tls/context.hpp"

namespace kiln::http {

namespace asio = boost::asio;
using Protocol = asio::generic::stream_protocol;
using Socket = asio::basic_stream_socket<Protocol, asio::io_context::executor_type>;

struct TlsIdentity {
  asio::ssl::context context{asio::ssl::context::tls_server};
};

Result<std::shared_ptr<TlsIdentity>> load_tls_identity(const std::string& certificate_file,
                                                       const std::string& key_file) {
  auto identity = std::make_shared<TlsIdentity>();
  SSL_CTX* context = identity->context.native_handle();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  const auto loaded = use_tls_certificate(context, certificate_file, key_file);
  if (!loaded) return Error{ErrorCode::bad_input, loaded.error().message};
  return identity;
}

struct ServerSocket::Streams {
  Socket socket;
  std::shared_ptr<TlsIdentity> identity;
  std::optional<asio::ssl::stream<Socket&>> tls{};
};

ServerSocket::ServerSocket(asio::io_context& context, Descriptor socket,
                           std::shared_ptr<TlsIdentity> identity)
    : streams_{std::make_unique<Streams>(Socket{context}, std::move(identity))} {
  // Asio needs the family only to open a socket, and this one is open.
  streams_->socket.assign(Protocol{AF_UNSPEC, 0}, socket.get());
  socket.release();
  streams_->socket.non_blocking(true);
  if (streams_->identity) streams_->tls.emplace(streams_->socket, streams_->identity->context);
}

ServerSocket::~ServerSocket() = default;

asio::awaitable<bool> ServerSocket::handshake() {
  if (!streams_->tls) co_return true;
  char first = 0;
  co_await streams_->socket.async_receive(asio::buffer(&first, 1), Socket::message_peek,
                                          asio::use_awaitable);
  if (first != SSL3_RT_HANDSHAKE) {
    streams_->tls.reset();
    co_return false;
  }
  co_await streams_->tls->async_handshake(asio::ssl::stream_base::server, asio::use_awaitable);
  co_return true;
}

asio::awaitable<std::size_t> ServerSocket::read_some(asio::mutable_buffer buffer) {
  if (streams_->tls) return streams_->tls->async_read_some(buffer, asio::use_awaitable);
  return streams_->socket.async_read_some(buffer, asio::use_awaitable);
}

asio::awaitable<std::size_t> ServerSocket::write_some(Pieces pieces) {
  if (streams_->tls) return streams_->tls->async_write_some(pieces, asio::use_awaitable);
  return streams_->socket.async_write_some(pieces, asio::use_awaitable);
}

std::size_t ServerSocket::write_now(Pieces pieces) {
  boost::system::error_code ignored;  // The `write_some` that follows meets the same error.
  return streams_->tls ? 0 : streams_->socket.write_some(pieces, ignored);
}

std::string ServerSocket::peer() const {
  boost::system::error_code gone;
  const Protocol::endpoint address = streams_->socket.remote_endpoint(gone);
  if (gone) return {};
  if (address.data()->sa_family == AF_UNIX) {
    ucred process{};
    socklen_t size = sizeof process;
    const int socket = streams_->socket.native_handle();
    if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &process, &size) != 0) return {};
    return fmt::format("uid {}, pid {}", process.uid, process.pid);
  }
  std::array<char, NI_MAXHOST> host{};
  ::getnameinfo(address.data(), static_cast<socklen_t>(address.size()), host.data(), host.size(),
                nullptr, 0, NI_NUMERICHOST);
  return host.data();
}

bool ServerSocket::has_left() {
  pollfd watched{.fd = streams_->socket.native_handle(), .events = POLLRDHUP};
  return ::poll(&watched, 1, 0) > 0;
}

void ServerSocket::finish_sending() {
  ::shutdown(streams_->socket.native_handle(), SHUT_WR);
}

void ServerSocket::close() {
  boost::system::error_code error;
  std::ignore = streams_->socket.close(error);
}

}  // namespace kiln::http
