#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "cache/shared/shared_tier.hpp"
#include "service/http/offload.hpp"
#include "service/tiers/lookup.hpp"

namespace kiln {

/// A node's cache: its store and, in a fleet, the shared tier behind it. What is found in the
/// shared tier is copied into the store, so that the rest of the service reads the store alone.
/// Outside a fleet the shared tier is as if empty. Safe to share between threads.
class Tiers {
 public:
  /// The right to run a job, for as long as it is held. Null outside a fleet.
  using Lease = std::unique_ptr<SharedTier::Lease>;

  /// `shared` may be null. Both must outlive this.
  Tiers(Store& store, SharedTier* shared) : store_{store}, shared_{shared} {}

  Store& store() { return store_; }
  bool has_shared() const { return shared_ != nullptr; }
  bool can_reach_shared() const { return shared_ && shared_->is_reachable(); }
  /// For reading the store.
  boost::asio::thread_pool& disk_threads() { return disk_threads_; }
  /// For calls that wait for Valkey, so that a slow Valkey holds up no hit from the disk.
  boost::asio::thread_pool& shared_threads() { return shared_threads_; }

  /// Calls `read`, which reads the store. If that finds nothing, copies the handle's product from
  /// the shared tier and calls it again.
  template <class Read, class Found = std::invoke_result_t<Read>>
  boost::asio::awaitable<Found> read_handle(const Tenant& tenant, const Handle& handle, Read read) {
    Found found = co_await offload(disk_threads_, read);
    if (found || !shared_) co_return found;
    const auto copy_and_read = [&] { return copy_product(tenant, handle), read(); };
    co_return co_await offload(shared_threads_, copy_and_read);
  }

  /// Publishes a stored result again, in the background, if Valkey has lost it.
  void republish_if_missing(const Task& task, std::shared_ptr<const JobOutput> output);

  // The rest block on the disk and on Valkey.

  /// Stores and shares a job's output. Returns the output that is kept, as `Store::put` does.
  JobOutput put(const Task& task, JobOutput output);
  /// The outcomes under the task's key in both tiers.
  std::vector<Outcome> all_outcomes(const Task& task);
  /// Empty while another node has the lease.
  std::optional<Lease> try_lease(const Tenant& tenant, const LeaseKey& key);
  /// `already_done` in the shared tier.
  std::optional<JobOutput> done_by_other_node(const Task& task);

  // These need `has_shared()`.

  /// `look_up` with what any node has.
  Lookup look_up_shared(const Task& task);
  /// Returns whether all of the blobs were found.
  bool copy_blobs(const Tenant& tenant, std::span<const BlobDigest> blobs);
  /// Does nothing if the store has the product.
  void copy_product(const Tenant& tenant, const Handle& handle);
  void share_uploads(const RequestBlobs& blobs, const std::vector<BlobDigest>& digests);
  bool is_leased(const Tenant& tenant, const LeaseKey& key) {
    return shared_->is_leased(tenant, key);
  }

 private:
  /// Held while a key's result or a handle's product is copied, so that one caller does it for all.
  template <class Meaning>
  std::mutex& copy_mutex(const Digest<Meaning>& digest) {
    return copy_mutexes_[std::hash<Digest<Meaning>>{}(digest) % copy_mutexes_.size()];
  }

  Store& store_;
  SharedTier* const shared_;
  std::array<std::mutex, 256> copy_mutexes_;
  std::atomic<unsigned> backlog_ = 0;  // Calls of `republish_if_missing` that have not finished.
  boost::asio::thread_pool disk_threads_{4};
  boost::asio::thread_pool shared_threads_{shared_ ? 16U : 0U};  // Many, since they mostly wait.
};

}  // namespace kiln
