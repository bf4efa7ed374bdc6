#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cache/store/store.hpp"
#include "core/base/lru_cache.hpp"

namespace kiln {

/// Uploads that wait to be written to the store, by their entry's key.
using UnwrittenBlobs = LruCache<std::string, std::shared_ptr<const std::string>>;

/// The blobs that a request may name: its own uploads, and then its tenant's earlier ones. A
/// request can thus use an upload that is not written yet, or was evicted at once. The `const`
/// calls may block on the disk, and are safe on several threads.
class RequestBlobs {
 public:
  /// `store` must outlive this.
  RequestBlobs(Store& store, std::shared_ptr<UnwrittenBlobs> unwritten, Tenant tenant)
      : store_{store}, unwritten_{std::move(unwritten)}, tenant_{std::move(tenant)} {}

  Result<void> add(std::vector<std::string> uploads);
  /// Frees the uploads. Only for when the store has them.
  void drop_uploads() { uploads_.clear(); }
  const std::map<BlobDigest, std::string>& uploads() const { return uploads_; }
  std::size_t upload_bytes() const;

  bool has(const BlobDigest& digest) const;
  std::optional<std::string> get(const BlobDigest& digest) const;

  Store& store() const { return store_; }
  const Tenant& tenant() const { return tenant_; }
  std::string key_of(const BlobDigest& digest) const {
    return entry_key(EntryKind::blob, tenant_, digest);
  }

 private:
  Store& store_;
  const std::shared_ptr<UnwrittenBlobs> unwritten_;
  const Tenant tenant_;
  std::map<BlobDigest, std::string> uploads_;
};

}  // namespace kiln
