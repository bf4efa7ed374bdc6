#pragma once

#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "cache/shared/shared_tier.hpp"
#include "cache/store/store.hpp"

namespace kiln {

/// Keeps a node's retirements equal to those of its fleet. Several times a second it merges what
/// Valkey has, writes back what Valkey lacks, and reports how far it is. Every node also has them
/// on disk, so they outlive a Valkey that evicts them or restarts. Safe to share between threads.
class RetirementSync {
 public:
  /// Syncs once before it returns, if Valkey answers. `node` names this one in messages, and should
  /// be the same after a restart. The store and the tier must outlive this.
  RetirementSync(Store& store, SharedTier& tier, std::string node);
  ~RetirementSync();

  /// Blocks until every node that was heard from in the last minute has all that this one has, and
  /// gives their number. Fails after ten seconds.
  Result<std::size_t> wait_for_fleet();

 private:
  /// Whether Valkey had all that this node has.
  bool sync();
  /// The latest word of each node that runs. Empty if Valkey does not answer.
  std::optional<std::vector<NodeReport>> call_roll();
  /// `swept` is what the store has freed the room of.
  void run(Retirements::State swept, const std::stop_token& stop);

  Store& store_;
  SharedTier& tier_;
  const std::string node_;
  std::mutex mutex_;
  std::map<std::string, NodeReport> roll_;  // Kept here too, since Valkey may lose it.
  std::jthread thread_;
};

}  // namespace kiln
