#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cache/store/store.hpp"
#include "core/base/limits.hpp"
#include "core/base/lru_cache.hpp"
#include "core/source/file_table.hpp"

namespace kiln {

/// The blobs that a node has at hand, by their entry's key.
struct BlobsInMemory {
  explicit BlobsInMemory(std::size_t unwritten_bytes) : unwritten{unwritten_bytes} {}
  /// Uploads that wait to be written to the store.
  LruCache<std::string, std::shared_ptr<const std::string>> unwritten;
  /// A program's kernels share a table, and decoding it is a third of a hit.
  LruCache<std::string, std::shared_ptr<const FileTable>> tables{16 * limits::mib};
};

/// The blobs that a request may name: its own uploads, and then its tenant's earlier ones. A
/// request can thus use an upload that is not written yet, or was evicted at once. The `const`
/// calls may block on the disk, and are safe on several threads.
class RequestBlobs {
 public:
  /// `store` must outlive this.
  RequestBlobs(Store& store, std::shared_ptr<BlobsInMemory> memory, Tenant tenant)
      : store_{store}, memory_{std::move(memory)}, tenant_{std::move(tenant)} {}

  Result<void> add(std::vector<std::string> uploads);
  /// Frees the uploads. Only for when the store has them.
  void drop_uploads() { uploads_.clear(); }
  const std::map<BlobDigest, std::string>& uploads() const { return uploads_; }
  std::size_t upload_bytes() const;

  bool has(const BlobDigest& digest) const;
  std::optional<std::string> get(const BlobDigest& digest) const;
  /// The blob, decoded and checked. Null if it is missing.
  Result<std::shared_ptr<const FileTable>> file_table(const BlobDigest& digest) const;

  Store& store() const { return store_; }
  const Tenant& tenant() const { return tenant_; }
  std::string key_of(const BlobDigest& digest) const {
    return entry_key(EntryKind::blob, tenant_, digest);
  }

 private:
  Store& store_;
  const std::shared_ptr<BlobsInMemory> memory_;
  const Tenant tenant_;
  std::map<BlobDigest, std::string> uploads_;
};

}  // namespace kiln
