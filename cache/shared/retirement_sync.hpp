#pragma once

#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "cache/shared/shared_tier.hpp"
#include "cache/store/store.hpp"

namespace kiln {

/// Keeps a node's retirements equal to those of its fleet. Several times a second it merges what
/// Valkey has, writes back what Valkey lacks, and publishes a heartbeat. Retirements are also
/// on disk, so they outlive a Valkey that evicts them or restarts. Safe to share between threads.
class RetirementSync {
 public:
  /// Syncs once before it returns, if Valkey answers. `node` names this one in messages, and should
  /// be the same after a restart. The store and the tier must outlive this.
  RetirementSync(Store& store, SharedTier& tier, std::string node);
  ~RetirementSync();

  /// Blocks until every node with a heartbeat in the last minute has this node's retirements, and
  /// returns the number of nodes. Fails after ten seconds.
  Result<std::size_t> wait_for_fleet();

 private:
  /// Returns whether Valkey already had all of this node's retirements.
  bool sync();
  /// The latest heartbeat of each running node. Empty if Valkey does not answer.
  std::optional<std::vector<Heartbeat>> live_nodes();
  /// `swept` has the retirements whose outcomes the store has already erased.
  void run(Retirements::State swept, const std::stop_token& stop);

  Store& store_;
  SharedTier& tier_;
  const std::string node_;
  std::mutex mutex_;
  std::map<std::string, Heartbeat> last_heartbeats_;  // Needed, since Valkey may lose them.
  std::jthread thread_;
};

}  // namespace kiln
