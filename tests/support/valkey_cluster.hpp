#pragma once

#include <deque>
#include <string>

#include "tests/support/valkey.hpp"

namespace kiln::test {

/// A real Valkey Cluster of three shards on loopback, ready for writes.
class ValkeyCluster {
 public:
  enum class Replicas : std::uint8_t { none, one_each };
  static constexpr unsigned shards = 3;

  explicit ValkeyCluster(Replicas replicas = Replicas::none);

  /// Names the first server alone.
  std::string url() const { return servers[0].url(); }
  /// Adds a primary that has no slots.
  ValkeyServer& add_shard();
  /// Lets the others give up on the first server, which is dead or frozen, and waits until its
  /// replica has taken over. Until this call, a busy machine causes no failover.
  void wait_for_failover();

  std::deque<ValkeyServer> servers;  ///< The first three begin as the primaries.

 private:
  ValkeyServer& start_server();
  void wait_until_ready() const;
};

}  // namespace kiln::test
