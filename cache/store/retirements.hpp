#pragma once

// Which stored results may no longer be served. Copies of a result lie in Valkey and in the stores
// of other nodes, and a job may be about to write one more, so erasing it is not enough. Instead
// every reader of outcomes asks this small record, which the nodes of a fleet share.
//
// Each tenant has an epoch, which rises when results are retired. An outcome carries the epoch in
// which its job was asked for.

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "cache/store/entries.hpp"
#include "cache/store/report.hpp"

namespace kiln {

/// Safe to share between threads. Only the calls that change it wait for the disk.
class Retirements {
 public:
  /// What one tenant has retired. This is a stored format.
  struct OfTenant {
    std::uint64_t epoch = 0;
    std::uint64_t all_before = 0;                    ///< Earlier epochs are retired.
    std::map<ResultKey, std::uint64_t> keys_before;  ///< The same for single keys.
    std::vector<PrefixKey> prefixes;  ///< Their precompiled headers gave wrong code. Sorted.

    bool operator==(const OfTenant&) const = default;
  };
  /// By the tenant's name.
  using State = std::map<std::string, OfTenant>;

  /// Past this many keys, `all_before` rises to cover the oldest, which then leaves the map.
  static constexpr std::size_t most_keys = 1024;
  /// Past this many prefixes, the tenant gets no more precompiled headers.
  static constexpr std::size_t most_prefixes = 1024;

  /// Reads `file` if it is there, and keeps every change in it.
  Retirements(std::filesystem::path file, Report report);
  /// The file could not be read, so no outcome that was stored before can be trusted.
  bool was_damaged() const { return was_damaged_; }
  /// Writes the file. A change that fails to be saved still holds until the process ends.
  Result<void> save();

  std::uint64_t epoch(const Tenant& tenant) const;
  bool is_retired(const Tenant& tenant, const ResultKey& key, const Outcome& outcome) const;
  bool may_precompile(const Tenant& tenant, const PrefixKey& prefix) const;
  /// Rises with every change.
  std::uint64_t revision() const { return revision_; }

  Result<void> retire_all(const Tenant& tenant);
  /// Returns the new epoch, which the key's next outcome must carry.
  std::uint64_t retire(const Tenant& tenant, const ResultKey& key);
  /// Permanently, whatever the epoch.
  void retire(const Tenant& tenant, const PrefixKey& prefix);

  State state() const;
  /// Adds what another node has retired. Nodes that have merged each other's states, in any order,
  /// have equal ones.
  void merge(const State& theirs);

 private:
  void merge_into_state(const State& theirs);
  std::uint64_t next_epoch(const Tenant& tenant) const;

  const std::filesystem::path file_;
  const Report report_;
  bool was_damaged_ = false;
  std::mutex saving_;
  mutable std::shared_mutex mutex_;  // Guards the state, and is never held across the disk.
  State state_;
  std::atomic<std::uint64_t> revision_ = 0;
};

}  // namespace kiln
