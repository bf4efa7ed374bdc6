#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "cache/shared/valkey/resp.hpp"
#include "cache/shared/valkey/tls.hpp"
#include "core/net/tcp.hpp"

namespace kiln {

/// A blocking connection to one server, for one thread at a time. Its calls throw `Failure`, after
/// which it must not be used. The process must ignore SIGPIPE, which OpenSSL's sockets raise.
class ValkeyConnection {
 public:
  using Clock = std::chrono::steady_clock;

  /// `address` is `host`'s. `tls` is null for plain text. `timeout` is as in `ValkeySettings`.
  ValkeyConnection(const std::string& host, const TcpAddress& address, const ValkeyTls* tls,
                   std::chrono::milliseconds timeout);

  /// A reply for each command.
  std::vector<resp::Value> exchange(const resp::Pipeline& commands);
  /// False once the server has closed the connection, or has sent stray bytes.
  bool is_idle() const;
  Clock::duration age() const { return Clock::now() - opened_; }

 private:
  struct FreeStream {
    void operator()(bio_st* stream) const noexcept;
  };

  /// Repeats a call on the stream until it moves some bytes, and returns their count.
  template <class Call>
  std::size_t complete(Call call);

  const std::chrono::milliseconds timeout_;
  const Clock::time_point opened_ = Clock::now();
  Clock::time_point deadline_;  // Of the handshake or the exchange under way.
  Descriptor socket_;
  std::unique_ptr<bio_st, FreeStream> stream_;
  std::vector<char> buffer_;
};

}  // namespace kiln
