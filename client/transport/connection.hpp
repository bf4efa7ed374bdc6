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
  /// False: one try at the service as it is, with no private service started and no fallback.
  bool insist = true;
  /// The binary body has a field that 0.1.0 lacks, and would skip.
  bool is_strict = false;
};

/// The pause after that many further tries. It doubles with each, and up to half is added by
/// chance, so that callers who were refused together do not return together.
std::chrono::milliseconds back_off(std::chrono::milliseconds first, unsigned tries);

/// The way to a service: kept-alive connections, deadlines, retries, and the private service.
/// Safe to share between threads, and to use on both sides of a `fork`. It starts no thread.
class Connection {
 public:
  /// Connects at the first call. Unset settings come from the environment.
  explicit Connection(ClientSettings settings);
  ~Connection();

  /// The body of a successful reply; otherwise the service's error, or `unreachable`.
  Result<std::string> call(const HttpCall& call);
  /// For a message about something that one side did not understand: a clause that says which is
  /// older, going by the service's latest reply. Empty if they are of one release.
  std::string age_difference() const;

  /// Whether a proxy in front of the service has refused a body of this size, or a smaller one.
  bool proxy_refuses(std::size_t body_bytes) const;

  /// Sends calls to the private service for a while, as after an outage of the named one. False if
  /// the settings allow no fallback.
  bool fall_back();

  /// Such as "unix:/run/kiln.sock", for messages.
  std::string address() const;
  /// Whether calls go to the private service just now, which a fallback also brings about.
  bool is_private() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace kiln
