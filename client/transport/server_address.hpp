#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/net/socket_address.hpp"
#include "kiln/result.hpp"

namespace kiln {

struct ServerAddress {
  enum class Scheme : std::uint8_t { unix_socket, http, https };

  Scheme scheme = Scheme::unix_socket;
  std::string socket_path{};
  HostPort host{"localhost", 80};
  std::string prefix{};  ///< Goes before every target, for a service behind a proxy's sub-path.
};

/// Reads "unix:PATH", "http://HOST[:PORT][/PREFIX]" and the same with https.
Result<ServerAddress> parse_server_address(std::string_view text);
std::string to_string(const ServerAddress& address);

}  // namespace kiln
