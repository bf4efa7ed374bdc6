#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>

#include "core/base/limits.hpp"

namespace kiln::http {

struct ConnectionLimits {
  std::size_t connections = 8192;
  /// Of all large requests and replies that are under way.
  std::size_t body_memory = 1024 * limits::mib;
  /// For a request's head, and for each `limits::progress_bytes` of a body in either direction.
  std::chrono::milliseconds client_timeout = std::chrono::seconds{30};
};

struct ServerSettings {
  std::string tls_certificate;  ///< Empty: TCP listeners speak plain HTTP.
  std::string tls_key;
  ConnectionLimits limits;
  unsigned threads = 1;
  std::chrono::milliseconds drain_timeout = std::chrono::seconds{60};
  std::optional<std::chrono::milliseconds> idle_exit;
};

}  // namespace kiln::http
