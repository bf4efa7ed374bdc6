#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "kiln/result.hpp"

namespace kiln {

struct ValkeyAddress {
  std::string host;
  std::uint16_t port = 6379;
  bool tls = false;
  std::string user = "default";
  std::string password{};
  std::uint16_t database = 0;
};

/// `valkey[s]://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]`, with %-escapes in user and password.
/// An error does not repeat the text, which may hold a password.
Result<ValkeyAddress> parse_valkey_address(std::string_view text);

/// Without the password.
std::string to_string(const ValkeyAddress& address);

}  // namespace kiln
