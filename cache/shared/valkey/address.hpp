#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/net/socket_address.hpp"
#include "kiln/result.hpp"

namespace kiln {

struct ValkeyLogin {
  std::string user = "default";
  std::string password{};
};

struct ValkeyAddress {
  /// One server or proxy, some nodes of a cluster, or Sentinels.
  std::vector<HostPort> hosts{};
  /// The name by which the Sentinels know the primary. Empty if the hosts are not Sentinels.
  std::string primary_name{};
  bool tls = false;
  ValkeyLogin login{};  ///< For the servers that hold the data.
  std::uint16_t database = 0;
};

/// One of these, where HOSTS is `HOST[:PORT][,HOST[:PORT]]...`:
///
///     valkey[s]://[[USER]:PASSWORD@]HOSTS[/DATABASE]
///     valkey[s]+sentinel://[[USER]:PASSWORD@]HOSTS/NAME[/DATABASE]
///
/// User, password and name may have %-escapes. An error does not repeat the text, which may hold a
/// password.
Result<ValkeyAddress> parse_valkey_address(std::string_view text);

/// Without the password.
std::string to_string(const ValkeyAddress& address);

}  // namespace kiln
