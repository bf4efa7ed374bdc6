#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cache/shared/valkey/settings.hpp"
#include "cache/store/store.hpp"
#include "core/system/home.hpp"
#include "service/api/access.hpp"
#include "service/daemon/logging.hpp"
#include "service/http/listener.hpp"
#include "service/http/server_settings.hpp"
#include "service/pool/worker_settings.hpp"

namespace kiln {

struct Settings {
  std::vector<http::ListenAddress> listen;
  http::ServerSettings server;
  api::AccessSettings access;
  bool is_private = false;  ///< It serves one user, and loads whatever toolkit that user names.
  StoreSettings store;
  std::optional<Home> home;  ///< Set if the store is the one in KILN_HOME.
  ValkeySettings shared;     ///< Without a host: the node is in no fleet.
  WorkerSettings workers;
  LogSettings log;
  std::string config_file;  ///< Empty if there is none.
};

/// From the command line, the environment, the configuration file and the machine. Empty if the
/// command line asked for help or the version. Throws `Failure` for a wrong or unsafe setting.
std::optional<Settings> read_settings(std::span<const char* const> arguments);

/// Whether kilnd listens on an address beyond loopback.
bool reaches_network(const Settings& settings);

}  // namespace kiln
