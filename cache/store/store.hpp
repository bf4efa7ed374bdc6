#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cache/store/entries.hpp"
#include "cache/store/report.hpp"
#include "cache/store/retirements.hpp"

namespace kiln {

struct StoreSettings {
  std::string directory;
  std::uint64_t capacity_bytes = std::uint64_t{10} << 30U;
  Report report{};  ///< For damage and disk faults. Unset: they go to standard error.
};

struct StoreStats {
  std::uint64_t bytes = 0;  ///< Of the live entries, compressed. This is what the capacity bounds.
  std::uint64_t capacity_bytes = 0;
  std::uint64_t results = 0;    ///< Keys that have outcomes.
  std::uint64_t evictions = 0;  ///< Entries of any kind, since the store was opened.
  std::uint64_t pinned_bytes = 0;
  std::uint64_t disk_bytes = 0;
  bool writable = true;
};

/// One outcome among those of a key.
struct KeyedOutcome {
  ResultKey key;
  Outcome outcome;
};

/// Blobs, records and outcomes in RocksDB. Safe to share between threads; every call may block on
/// the disk. What is missing or damaged reads as absent, and no call fails once the store is open:
/// what the disk refuses stays readable from a bounded memory for a while.
class Store {
 public:
  /// Fails if another process has the directory (`busy`) or a newer Kiln wrote it (`unsupported`).
  static Result<std::unique_ptr<Store>> open(const StoreSettings& settings);
  ~Store();

  // Reading or asking for a blob or record counts as a use of it.
  std::optional<std::string> blob(const Tenant& tenant, const BlobDigest& digest);
  bool has_blob(const Tenant& tenant, const BlobDigest& digest);
  /// Without unpacking the blob, and so without checking it.
  std::optional<std::size_t> blob_size(const Tenant& tenant, const BlobDigest& digest);
  /// What the blob takes of the capacity. 0 if it is not on disk.
  std::uint64_t blob_size_on_disk(const Tenant& tenant, const BlobDigest& digest);
  std::optional<Record> record(const Tenant& tenant, const Handle& handle);
  /// Leaves the bytes out if there are more than `most_bytes` of them.
  std::optional<Product> product(const Tenant& tenant, const Handle& handle,
                                 std::optional<std::size_t> most_bytes = {});
  /// Returns whether the blob is new.
  bool put_blob(const Tenant& tenant, std::string_view bytes);
  /// The same for a caller who has computed the bytes' digest.
  bool put_blob(const Tenant& tenant, const BlobDigest& digest, std::string_view bytes);
  void put_product(const Tenant& tenant, const Product& product);

  /// The outcomes under a key that are not retired: at most 16, most recently used first. `touch`
  /// marks one as used.
  std::vector<Outcome> outcomes(const Tenant& tenant, const ResultKey& key);
  void touch(const Tenant& tenant, const ResultKey& key, const ReadSet& reads);
  /// Writes the outcome and its products in one batch, and returns them. If the key already has an
  /// outcome with this read set and intact products, that one is kept and returned instead.
  JobOutput put(const Tenant& tenant, const ResultKey& key, JobOutput output);
  /// The outcome with its products, unless one of them is gone.
  std::optional<JobOutput> with_products(const Tenant& tenant, Outcome outcome);

  Retirements& retirements();
  /// Erases the tenant's keys whose outcomes are all retired and unpinned. Their products stay.
  void drop_retired(const Tenant& tenant);

  /// Notes are overwritten, and evicted like everything else.
  std::optional<std::string> note(const Tenant& tenant, const NoteKey& key);
  void put_note(const Tenant& tenant, const NoteKey& key, std::string_view value);

  /// As `outcomes`, with the retired ones that are pinned already: their handles must stay.
  std::vector<Outcome> outcomes_to_pin(const Tenant& tenant, const ResultKey& key);
  /// Keeps the note, the outcomes and their products from eviction, in place of whatever was pinned
  /// with that note before. Pinned outcomes do not count against the 16 of their key.
  Result<void> pin(const Tenant& tenant, const NoteKey& note,
                   std::span<const KeyedOutcome> outcomes);
  Result<void> unpin(const Tenant& tenant, const NoteKey& note);
  bool is_pinned(const Tenant& tenant, const NoteKey& note);

  StoreStats stats() const;
  std::uint64_t capacity_bytes() const;
  /// Changes whenever an entry may have been lost or retired. Never blocks.
  std::uint64_t generation() const;

 private:
  struct Impl;
  explicit Store(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace kiln
