#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "core/protocol/protocol.hpp"
#include "kiln/settings.hpp"

namespace kiln {

enum class Method : std::uint8_t { get, post, put, remove };

struct HttpCall {
  Method method = Method::get;
  std::string target;
  std::string_view body{};
  std::string_view media_type = protocol::media_type;  ///< Of the body, and of the reply.
  /// If false, the call is tried once: it starts no private service, and does not fall back.
  bool may_retry = true;
  /// The body has a field that 0.1.0 would silently skip, so its media type is one that 0.1.0
  /// refuses.
  bool is_strict = false;
};

/// The pause after that many further tries. It doubles with each try, and up to half is added at
/// random, so that callers who were refused together do not return together.
std::chrono::milliseconds back_off(std::chrono::milliseconds first, unsigned tries);

/// Sends HTTP calls to the configured service or to the private one, with retries and fallback.
/// Safe to share between threads, and to use on both sides of a `fork`. It obeys the thread's
/// `CallScope`, and starts a thread only under one that has limits.
class Connection {
 public:
  /// Connects at the first call. Unset settings come from the environment.
  explicit Connection(ClientSettings settings);
  ~Connection();

  /// The body of a successful reply; otherwise the service's error, `unreachable`, `timed_out` or
  /// `cancelled`.
  Result<std::string> call(const HttpCall& call);
  /// A clause for an error message, which says whether the client or the service is older. Empty if
  /// the service's latest reply named this client's release.
  std::string age_difference() const;

  /// Whether a proxy in front of the service has refused a body of this size, or a smaller one.
  bool proxy_refuses(std::size_t body_bytes) const;

  /// Sends calls to the private service for a while, as when the configured one is down. False if
  /// the settings allow no fallback.
  bool fall_back();

  /// Such as "unix:/run/kiln.sock", for messages.
  std::string address() const;
  /// Whether calls go to the private service just now, perhaps as a fallback.
  bool is_private() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kiln
