#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "kiln/requirements.hpp"

namespace kiln {

/// How a `Client` reaches its service. A string left empty comes from the variable named with it.
struct ClientSettings {
  std::string server{};               ///< KILN_SERVER. With neither, the private service.
  std::string token{};                ///< KILN_TOKEN
  std::string home{};                 ///< KILN_HOME, or the XDG cache directory.
  std::string toolkit{};              ///< KILN_TOOLKIT, for requests that name none.
  std::string arch{};                 ///< KILN_ARCH, for requests that name none.
  std::string prefix_map{};           ///< KILN_PREFIX_MAP: OLD=NEW pairs with colons between.
  std::string set{};                  ///< KILN_SET: the working set that results join.
  bool allow_private_service = true;  ///< False: never start a process.
  std::chrono::milliseconds connect_timeout = std::chrono::seconds{5};
  /// For one reply, time in the queue and the job included.
  std::chrono::milliseconds reply_timeout = std::chrono::minutes{30};
  /// KILN_CA_FILE: the PEM certificates to trust for https, in place of the system's.
  std::string ca_file{};
  /// KILN_FALLBACK: "local" turns to the private service while the named one is down or busy.
  std::string fallback{};
  /// KILN_RETRIES, or 5: how often a call is repeated when the service is down or busy.
  std::optional<unsigned> retries{};
};

/// Fills what is unset from the environment.
ClientSettings with_environment(ClientSettings settings);

}  // namespace kiln
