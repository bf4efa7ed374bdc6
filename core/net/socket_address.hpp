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

  auto operator<=>(const HostPort&) const = default;
};

/// Reads "example.com:80" and "[::1]:80". Without `default_port` the port must be there.
std::optional<HostPort> parse_host_port(std::string_view text,
                                        std::optional<std::uint16_t> default_port = {});
std::string to_string(const HostPort& address);

/// The parts of "[SCHEME://][USER_INFO@]HOSTS[/PATH]", not yet checked or unescaped.
///
/// Boost.URL does not fit. The client lives in other people's processes and must not load that
/// shared library, and RFC 3986 allows neither a list of hosts nor a password with a raw `@`, `/`
/// or `#`.
struct UrlParts {
  /// With `allowed`, everything up to the last `@` is user info. Otherwise a path may have one.
  enum class UserInfo : std::uint8_t { none, allowed };
  static UrlParts of(std::string_view text, UserInfo user_info);

  std::optional<std::string_view> scheme;
  std::optional<std::string_view> user_info;
  std::string_view hosts;
  std::string_view path;  ///< With its first slash.
};

/// As in curl, a `%` that starts no escape stands for itself. Boost.URL would refuse the text.
std::string percent_decoded(std::string_view text);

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
