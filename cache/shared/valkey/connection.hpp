#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "cache/shared/valkey/resp.hpp"
#include "cache/shared/valkey/tls.hpp"
#include "core/base/files.hpp"

namespace kiln {

/// The IP addresses of a host, as text. Throws `Failure`.
std::vector<std::string> resolve_host(const std::string& host);

/// A blocking connection to one server, for one thread at a time. Its calls throw `Failure`, after
/// which it must not be used. The process must ignore SIGPIPE, which OpenSSL's sockets raise.
class ValkeyConnection {
 public:
  using Clock = std::chrono::steady_clock;

  /// `ip` is one of `server`'s. `tls` is null for plain text. `timeout` is as in `ValkeySettings`.
  ValkeyConnection(const HostPort& server, const std::string& ip, const ValkeyTls* tls,
                   std::chrono::milliseconds timeout);

  /// A reply for each command.
  std::vector<resp::Value> exchange(const resp::Pipeline& commands);
  /// False once the server has closed it, or has sent what nobody asked for.
  bool is_idle() const;
  Clock::duration age() const { return Clock::now() - opened_; }

 private:
  struct FreeStream {
    void operator()(bio_st* stream) const noexcept;
  };

  void connect(const std::string& ip, std::uint16_t port);
  /// Repeats a call on the stream until it gives a count.
  template <class Call>
  std::size_t complete(Call call);
  void wait_for(short events) const;

  const std::chrono::milliseconds timeout_;
  const Clock::time_point opened_ = Clock::now();
  Clock::time_point deadline_;  // Of the call under way.
  Descriptor socket_;
  std::unique_ptr<bio_st, FreeStream> stream_;
  std::vector<char> buffer_;
};

}  // namespace kiln
