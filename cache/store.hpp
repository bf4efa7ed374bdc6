#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/outcome.hpp"

namespace kiln {

/// Prefixes everything that is stored: nothing crosses tenants.
struct Tenant {
  std::string name;

  auto operator<=>(const Tenant&) const = default;
};

/// Names a small value that the service keeps beside the results.
using NoteKey = Digest<struct OfNote>;

struct StoreSettings {
  std::string directory;
  std::uint64_t capacity_bytes = std::uint64_t{10} << 30U;
};

struct StoreStats {
  std::uint64_t bytes = 0;
  std::uint64_t capacity_bytes = 0;
  std::uint64_t results = 0;
  std::uint64_t evictions = 0;
};

/// Blobs, records and outcomes in RocksDB. Safe to share between threads; every call may block on
/// the disk. What is missing or damaged reads as absent, and no call fails once the store is open:
/// what the disk refuses stays readable from a bounded memory for a while.
class Store {
 public:
  static Result<std::unique_ptr<Store>> open(const StoreSettings& settings);
  ~Store();

  // Reading or asking for a blob or record counts as a use of it.
  std::optional<std::string> blob(const Tenant& tenant, const BlobDigest& digest);
  bool has_blob(const Tenant& tenant, const BlobDigest& digest);
  std::optional<Record> record(const Tenant& tenant, const Handle& handle);
  std::optional<Product> product(const Tenant& tenant, const Handle& handle);
  void put_blob(const Tenant& tenant, std::string_view bytes);
  void put_product(const Tenant& tenant, const Product& product);

  /// The outcomes under a key, at most 16, most recently used first. `touch` marks one as used.
  std::vector<Outcome> outcomes(const Tenant& tenant, const ResultKey& key);
  void touch(const Tenant& tenant, const ResultKey& key, const ReadSet& reads);
  /// Writes the outcome and its products in one batch, and returns what now stands: if the key has
  /// an outcome with this read set whose products are all intact, that one wins.
  JobOutput put(const Tenant& tenant, const ResultKey& key, JobOutput output);

  /// Notes are overwritten, and evicted like everything else.
  std::optional<std::string> note(const Tenant& tenant, const NoteKey& key);
  void put_note(const Tenant& tenant, const NoteKey& key, std::string_view value);

  StoreStats stats() const;
};

}  // namespace kiln
