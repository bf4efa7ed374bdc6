#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/files.hpp"

namespace kiln {

struct HostPort {
  std::string host;  ///< An IPv6 address is held without its brackets.
  std::uint16_t port = 0;

  bool operator==(const HostPort&) const = default;
};

/// Reads "example.com:80" and "[::1]:80". Without `default_port` the port must be there.
std::optional<HostPort> parse_host_port(std::string_view text,
                                        std::optional<std::uint16_t> default_port = {});
std::string to_string(const HostPort& address);

/// What `bind` and `connect` take for a Unix socket, also where its path is longer than the 107
/// bytes that fit: such a socket is named through a descriptor of its directory.
class UnixAddress {
 public:
  /// Empty, with `errno` set, if the socket cannot be named.
  static std::optional<UnixAddress> of(const std::string& path);

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  static constexpr socklen_t size = sizeof(sockaddr_un);

 private:
  sockaddr_un address_{.sun_family = AF_UNIX};
  Descriptor directory_;
};

}  // namespace kiln
