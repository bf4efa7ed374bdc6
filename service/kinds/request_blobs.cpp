#include "service/kinds/request_blobs.hpp"

#include "core/base/codec.hpp"
#include "core/base/try.hpp"

namespace kiln {

Result<void> RequestBlobs::add(std::vector<std::string> uploads) {
  for (std::string& bytes : uploads) {
    if (bytes.size() > limits::blob_bytes) {
      return Error{ErrorCode::too_large, fmt::format("a file is larger than the limit of {} MiB",
                                                     limits::blob_bytes / limits::mib)};
    }
    const BlobDigest digest = digest_of(bytes);
    uploads_[digest] = std::move(bytes);
  }
  return {};
}

std::size_t RequestBlobs::upload_bytes() const {
  std::size_t total = 0;
  for (const auto& [digest, bytes] : uploads_) total += bytes.size();
  return total;
}

bool RequestBlobs::has(const BlobDigest& digest) const {
  return uploads_.contains(digest) || memory_->unwritten.find(key_of(digest)) ||
         store_.has_blob(tenant_, digest);
}

std::optional<std::string> RequestBlobs::get(const BlobDigest& digest) const {
  const auto uploaded = uploads_.find(digest);
  if (uploaded != uploads_.end()) return uploaded->second;
  if (const auto waiting = memory_->unwritten.find(key_of(digest))) return **waiting;
  return store_.blob(tenant_, digest);
}

Result<std::shared_ptr<const FileTable>> RequestBlobs::file_table(const BlobDigest& digest) const {
  if (auto known = memory_->tables.find(key_of(digest))) return *std::move(known);
  const auto bytes = get(digest);
  if (!bytes) return std::shared_ptr<const FileTable>{};
  auto table = std::make_shared<const FileTable>(
      KILN_TRY(decode_in_full<FileTable>(*bytes, "the file table")));
  KILN_TRY(check_file_states(table->files));
  constexpr std::size_t per_path = 128;
  memory_->tables.put(key_of(digest), table, bytes->size() + per_path * (table->files.size() + 4));
  return table;
}

}  // namespace kiln
