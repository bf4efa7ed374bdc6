#pragma once

// What the nodes of a fleet share, in Valkey. Every command names one key, so that a cluster or a
// proxy can spread them over servers. Keys are "kiln1:" KIND ":" TENANT ":" HEX, and expire 30 days
// after their last use.
//
//   b   string       a blob
//   r   string       a `Record`
//   o   list         the 16 newest outcomes of a key
//   n   sorted set   the items of a list, by the time they were added
//   l   string       a lease: its owner's token
//
// These belong to no tenant:
//
//   kiln1:retired   string   a `Retirements::State`
//   kiln1:nodes     hash     for each node of the last minute, its latest `Heartbeat`
//   kiln1:probe:*   string   written to see that a primary takes writes; expires in a minute
//
// Values are frames of compression.hpp. A blob or record is checked against its digest; the others
// start with their key, so that they cannot be taken for another's.

#include <map>
#include <mutex>
#include <span>
#include <thread>

#include "cache/shared/valkey/valkey.hpp"
#include "cache/store/entries.hpp"
#include "cache/store/retirements.hpp"

namespace kiln {

/// Names the inputs of one job, the caller's files included.
using LeaseKey = Digest<struct OfLease>;

/// Says that a node is alive, and which retirements it has.
struct Heartbeat {
  std::string node;
  std::uint64_t time = 0;  ///< In Unix seconds, by the node's clock.
  BlobDigest retirements;  ///< Of its encoded `Retirements::State`.
  bool has_left = false;
};

/// Safe to share between threads. A call waits up to the timeout for a silent server, and not at
/// all for one that is known to be down. What is missing, late or damaged reads as absent, and no
/// call fails.
class SharedTier {
 public:
  /// The right to run a job. It is renewed while this object lives, which must not outlive the
  /// tier. The destructor blocks on Valkey.
  class Lease {
   public:
    ~Lease();
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

   private:
    friend class SharedTier;
    Lease(SharedTier& tier, std::string token) : tier_{tier}, token_{std::move(token)} {}

    SharedTier& tier_;
    std::string token_;
  };

  /// Does not need Valkey to be up. `retirements` must outlive the result.
  static Result<std::unique_ptr<SharedTier>> connect(ValkeySettings settings,
                                                     const Retirements& retirements);

  /// Leaves out the blobs that are not found.
  std::vector<std::string> blobs(const Tenant& tenant, std::span<const BlobDigest> digests);
  std::optional<Record> record(const Tenant& tenant, const Handle& handle);
  std::optional<Product> product(const Tenant& tenant, const Handle& handle);
  /// Newest first, without the retired ones.
  std::vector<Outcome> outcomes(const Tenant& tenant, const ResultKey& key);
  /// The outcome with its products, unless one of them is gone.
  std::optional<JobOutput> with_products(const Tenant& tenant, Outcome outcome);

  void publish(const Tenant& tenant, std::span<const std::string> blobs);
  /// The products and then, if Valkey took them, the outcome.
  void publish(const Tenant& tenant, const ResultKey& key, const JobOutput& output);
  /// Whether Valkey says that it has no outcome for the key, or not every one of these products.
  bool lacks(const Tenant& tenant, const ResultKey& key, std::span<const Record> records);

  /// A list keeps the `limit` items that were added last, each once. They are read newest first.
  void add_to_list(const Tenant& tenant, const NoteKey& list, std::span<const std::string> items,
                   std::size_t limit);
  std::vector<std::string> list(const Tenant& tenant, const NoteKey& list);

  /// Null while the lease is held elsewhere. Without Valkey everyone gets one. The lease of a node
  /// that died runs out after five timeouts.
  std::unique_ptr<Lease> try_lease(const Tenant& tenant, const LeaseKey& key);
  bool is_leased(const Tenant& tenant, const LeaseKey& key);

  // Unlike the other calls, these two give nothing if Valkey did not answer.
  std::optional<Retirements::State> retirements();
  std::optional<std::vector<Heartbeat>> heartbeats();
  void publish(const Retirements::State& retirements);
  void publish(const Heartbeat& beat);
  void forget_node(const std::string& node);

  /// Whether a call may be of use. A full server, or a part of a cluster, still serves what it has.
  bool is_reachable() const { return valkey_->is_reachable(); }
  /// Whether every new result can be shared. This is the state that operators are shown.
  bool is_sharing() const { return valkey_->is_sharing(); }

 private:
  SharedTier(std::unique_ptr<Valkey> valkey, std::chrono::milliseconds timeout,
             const Retirements& retirements);
  void renew_leases(const std::stop_token& stop);

  const std::unique_ptr<Valkey> valkey_;
  const std::chrono::milliseconds lease_time_;
  const Retirements& retirements_;

  std::mutex mutex_;
  std::map<std::string, std::string> leases_;  // From token to key.
  std::jthread renewer_;
};

}  // namespace kiln
