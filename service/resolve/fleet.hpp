#pragma once

#include <array>
#include <atomic>
#include <boost/asio/thread_pool.hpp>
#include <mutex>

#include "cache/shared/shared_tier.hpp"
#include "service/resolve/lookup.hpp"

namespace kiln {

/// What a node does with the shared tier: it copies into its store what other nodes made, so that
/// the rest of the service reads the store alone. Safe to share between threads.
class Fleet {
 public:
  /// Both must outlive this.
  Fleet(Store& store, SharedTier& tier) : store_{store}, tier_{tier} {}

  SharedTier& tier() { return tier_; }
  /// For the calls that block, so that a slow Valkey holds up no hit from the disk.
  boost::asio::thread_pool& threads() { return threads_; }

  // These block on the disk and on Valkey.

  /// Returns whether all of them were found.
  bool fetch(const Tenant& tenant, std::span<const BlobDigest> blobs);
  /// Does nothing if the store has the product.
  void fetch(const Tenant& tenant, const Handle& handle);
  /// As the functions of lookup.hpp, with what any node has.
  Lookup look_up(const Task& task);
  std::optional<JobOutput> already_done(const Task& task);

  /// Sees to it in the background that Valkey has a result of the store, which it may have evicted,
  /// lost in a restart or never been given.
  void keep_shared(const Task& task, std::shared_ptr<const JobOutput> output);

 private:
  /// Held while a key's result or a handle's product is copied, so that one caller does it for all.
  template <class Meaning>
  std::mutex& copy_mutex(const Digest<Meaning>& digest) {
    return copy_mutexes_[std::hash<Digest<Meaning>>{}(digest) % copy_mutexes_.size()];
  }

  Store& store_;
  SharedTier& tier_;
  std::array<std::mutex, 256> copy_mutexes_;
  std::atomic<unsigned> backlog_ = 0;
  boost::asio::thread_pool threads_{16};  // They mostly wait.
};

}  // namespace kiln
