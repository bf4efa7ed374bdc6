#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "client/transport/connection.hpp"
#include "client/transport/exchange.hpp"
#include "client/transport/proxy.hpp"

namespace kiln {

/// Calls to one address, over connections that are kept for the next call. Safe to share between
/// threads. It takes no lock, since a `fork` on another thread would leave that held for ever.
class Channel {
 public:
  using Connect = std::function<std::unique_ptr<Stream>()>;

  /// `fields` are header lines for every request, each with its CRLF.
  Channel(ServerAddress address, std::string_view fields, std::optional<Proxy> proxy = {});
  ~Channel();
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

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

/// The time after `timeout`, however long that is.
Deadline after(std::chrono::milliseconds timeout);

}  // namespace kiln
