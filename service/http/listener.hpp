#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "core/net/tcp.hpp"
#include "service/http/message.hpp"

namespace kiln::http {

/// Where to listen, resolved but not yet bound.
struct ListenAddress {
  /// Reads "unix:PATH" or "HOST:PORT". A name stands for its first address, IPv4 before IPv6.
  static Result<ListenAddress> parse(std::string_view text);

  Exposure exposure = Exposure::owner;
  std::string path;  ///< Of a Unix socket. The rest is for TCP.
  HostPort host;
  TcpAddress resolved;
};

/// A listening socket, on which callers queue until a server accepts them.
///
/// Only its owner can use a Unix socket. A lock on PATH.lock, held for this object's life, tells a
/// running service's socket from one that a crash left behind. The latter is replaced.
class Listener {
 public:
  /// Throws `Failure`. Waits for a service that is just leaving the same path.
  explicit Listener(ListenAddress address);
  ~Listener() { withdraw(); }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  int socket() const { return socket_.get(); }
  /// With the port that was chosen in place of 0.
  const ListenAddress& address() const { return address_; }

  /// Removes a Unix socket's file, so that no new caller finds it.
  void withdraw() const;
  /// Whether a Unix socket's file is gone, or is no longer this one's.
  bool is_withdrawn() const;

 private:
  void bind_unix();
  void bind_tcp();

  ListenAddress address_;
  Descriptor lock_;
  Descriptor socket_;
  ino_t inode_ = 0;
};

}  // namespace kiln::http
