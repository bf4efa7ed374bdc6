#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/buffer.hpp>
#include <memory>
#include <span>
#include <string>

#include "core/base/files.hpp"

namespace boost::asio {
class io_context;
}

namespace kiln::http {

/// A certificate and its key, ready for handshakes.
struct TlsIdentity;
Result<std::shared_ptr<TlsIdentity>> load_tls_identity(const std::string& certificate_file,
                                                       const std::string& key_file);

/// An accepted socket, with or without TLS. Only for the thread of its `io_context`. A broken or
/// closed connection throws `boost::system::system_error`.
class ServerSocket {
 public:
  using Pieces = std::span<const boost::asio::const_buffer>;

  /// Without `identity` there is no TLS.
  ServerSocket(boost::asio::io_context& context, Descriptor socket,
               std::shared_ptr<TlsIdentity> identity);
  ~ServerSocket();

  /// False if the peer ought to start TLS and sends something else. The socket is then a plain one.
  boost::asio::awaitable<bool> handshake();
  boost::asio::awaitable<std::size_t> read_some(boost::asio::mutable_buffer buffer);
  boost::asio::awaitable<std::size_t> write_some(Pieces pieces);
  /// Sends what fits without waiting, which spares most replies a turn of the event loop.
  std::size_t write_now(Pieces pieces);

  /// For `RequestHead::peer`. Empty if the peer has already gone.
  std::string peer() const;
  /// Whether the peer has closed its side, even if bytes from it are still unread.
  bool has_left();
  void finish_sending();
  void close();

 private:
  struct Streams;
  std::unique_ptr<Streams> streams_;
};

}  // namespace kiln::http
