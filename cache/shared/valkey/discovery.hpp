#pragma once

#include <stop_token>

#include "cache/shared/valkey/pool.hpp"
#include "cache/shared/valkey/topology.hpp"

namespace kiln {

/// Finds the primaries: by asking a Sentinel, by asking a node of a cluster, or by finding that the
/// configured host is neither. For one thread.
class ValkeyDiscovery {
 public:
  /// `data_servers` is also used to ask a cluster. All three must outlive this.
  ValkeyDiscovery(const ValkeySettings& settings, const ValkeyTls* tls, ValkeyPool& data_servers);

  /// Asks one server after the other until one knows, beginning with the last that did.
  Result<SlotMap> discover(const std::stop_token& stop);
  /// Begins with another server next time, in case the last one is cut off and out of date.
  void try_another();

 private:
  Result<SlotMap> ask_sentinel(const HostPort& sentinel);
  Result<SlotMap> ask_data_server(const HostPort& server);
  void remember(const SlotMap& map);

  const ValkeyAddress& address_;
  ValkeyPool& data_servers_;
  ValkeyPool sentinels_;
  std::vector<HostPort> to_ask_;  // The configured hosts, and the nodes of their cluster.
};

}  // namespace kiln
