#pragma once

#include <chrono>
#include <string>

#include "cache/shared/valkey/address.hpp"
#include "cache/store/report.hpp"

namespace kiln {

struct ValkeySettings {
  ValkeyAddress address;
  std::string ca_file{};  ///< What a server's certificate must lead to. Empty: the system's.
  /// How long a server may be silent. A call that keeps moving bytes gets ten times as long.
  std::chrono::milliseconds timeout = std::chrono::seconds{1};
  Report report{};
  std::string certificate_file{};  ///< This node's PEM chain, for servers that ask for one.
  std::string key_file{};
  ValkeyLogin sentinel_login{};
};

}  // namespace kiln
