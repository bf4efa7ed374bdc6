#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "client/transport/call_limits.hpp"
#include "client/transport/connection.hpp"
#include "client/transport/http.hpp"
#include "client/transport/proxy.hpp"

namespace kiln {

/// Sends calls to one address, and keeps their connections open for later calls. Safe to share
/// between threads. It uses no mutex, which a `fork` on another thread could leave locked for ever.
class HttpPool {
 public:
  using Connect = std::function<std::unique_ptr<Stream>()>;

  /// `fields` are header lines for every request, each with its CRLF.
  HttpPool(ServerAddress address, std::string_view fields, std::optional<Proxy> proxy = {});
  ~HttpPool();
  HttpPool(const HttpPool&) = delete;
  HttpPool& operator=(const HttpPool&) = delete;

  /// Uses `connect` if no kept connection works. Throws `TransportError`.
  HttpReply send(const HttpCall& call, const Connect& connect, std::chrono::milliseconds timeout,
                 const Stream::OnSilence& on_silence = {});

  const ServerAddress& address() const { return address_; }
  const std::optional<Proxy>& proxy() const { return proxy_; }

 private:
  std::string head_of(const HttpCall& call) const;
  std::unique_ptr<Stream> take();
  void keep(std::unique_ptr<Stream> stream);

  ServerAddress address_;
  std::optional<Proxy> proxy_;
  std::string target_start_;
  std::string fixed_fields_;
  std::array<std::atomic<Stream*>, 64> idle_{};  // Each owns what it points to.
};

}  // namespace kiln
