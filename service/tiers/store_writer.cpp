#include "service/tiers/store_writer.hpp"

#include <spdlog/spdlog.h>

#include <boost/asio/post.hpp>
#include <set>

#include "core/base/text.hpp"
#include "core/compression/compression.hpp"

namespace kiln {
namespace {

std::set<BlobDigest> contents_of(const FileTable* files) {
  std::set<BlobDigest> contents;
  if (!files) return contents;
  for (const auto& [path, file] : files->files) {
    if (file.digest) contents.insert(*file.digest);
  }
  return contents;
}

}  // namespace

bool StoreWriter::admit(const RequestBlobs& blobs, const FileTable* files) {
  std::vector<BlobDigest> new_uploads;
  for (const auto& [digest, bytes] : blobs.uploads()) {
    if (!store_.has_blob(blobs.tenant(), digest)) new_uploads.push_back(digest);
  }
  if (new_uploads.empty()) return false;

  const bool fits = !takes_half_the_store(blobs, files);
  for (const BlobDigest& digest : new_uploads) {
    if (fits) {
      declined_.erase(blobs.key_of(digest));
    } else {
      declined_.put(blobs.key_of(digest), true);
    }
  }
  return fits;
}

boost::asio::awaitable<void> StoreWriter::write_uploads(RequestBlobs& blobs) {
  const auto write = [&] { return store(blobs); };
  const auto added = co_await offload(threads_, write);
  if (tiers_.can_reach_shared()) {
    const auto share = [&] { return tiers_.share_uploads(blobs, added), true; };
    co_await offload(tiers_.shared_threads(), share);
  }
  // In a small store, others' uploads could evict these before their job has read them.
  if (blobs.upload_bytes() <= store_.capacity_bytes() / 32) blobs.drop_uploads();
}

bool StoreWriter::write_uploads_later(const std::shared_ptr<const RequestBlobs>& blobs) {
  if (backlog_bytes_ + blobs->upload_bytes() > most_backlog_bytes) return false;
  for (const auto& [digest, bytes] : blobs->uploads()) {
    memory_->unwritten.put(blobs->key_of(digest), {blobs, &bytes}, bytes.size());
  }
  return run_later(blobs->upload_bytes(), [this, blobs] {
    const auto added = store(*blobs);
    for (const auto& [digest, bytes] : blobs->uploads())
      memory_->unwritten.erase(blobs->key_of(digest));
    if (tiers_.can_reach_shared()) tiers_.share_uploads(*blobs, added);
  });
}

void StoreWriter::touch_later(const Task& task, std::shared_ptr<const JobOutput> output) {
  const std::size_t bytes = weight_of(*output);
  run_later(bytes, [this, tenant = task.tenant, key = task.key, output = std::move(output)] {
    store_.touch(tenant, key, output->outcome.reads);
  });
}

Result<void> StoreWriter::check_can_be_met(const protocol::Need& need, const RequestBlobs& blobs,
                                           const FileTable* files) {
  const auto was_declined = [&](const BlobDigest& digest) {
    return declined_.find(blobs.key_of(digest)).has_value();
  };
  if (std::ranges::none_of(need.blobs, was_declined)) return {};
  // A client sends all files that it was asked for, unless they are too many for one request.
  const std::set<BlobDigest> contents = contents_of(files);
  const bool is_full = std::ranges::any_of(blobs.uploads(), [&](const auto& upload) {
    return was_declined(upload.first) && (!files || contents.contains(upload.first));
  });
  if (!is_full) return {};
  return Error{ErrorCode::too_large,
               fmt::format("the files do not fit into one request, and take more than half of the "
                           "service's {} MiB (kilnd --cache-size)",
                           store_.capacity_bytes() / limits::mib)};
}

bool StoreWriter::takes_half_the_store(const RequestBlobs& blobs, const FileTable* files) {
  std::uint64_t on_disk = 0;
  std::vector<std::shared_ptr<const std::string>> waiting;
  // Files may come in several rounds, each of which would fit.
  if (blobs.upload_bytes() > limits::progress_bytes) {
    for (const BlobDigest& digest : contents_of(files)) {
      if (blobs.uploads().contains(digest)) continue;
      if (auto bytes = memory_->unwritten.find(blobs.key_of(digest))) {
        waiting.push_back(*std::move(bytes));
      } else {
        on_disk += store_.blob_size_on_disk(blobs.tenant(), digest);
      }
    }
  }

  const auto exceeds_half = [&](const auto& size_of) {
    std::uint64_t total = on_disk;
    for (const auto& bytes : waiting) total += size_of(*bytes);
    for (const auto& [digest, bytes] : blobs.uploads()) total += size_of(bytes);
    return total > store_.capacity_bytes() / 2;
  };
  // The first test nearly always spares the compression.
  return exceeds_half([](std::string_view bytes) { return bytes.size(); }) &&
         exceeds_half([](std::string_view bytes) { return compress(bytes).size(); });
}

std::vector<BlobDigest> StoreWriter::store(const RequestBlobs& blobs) {
  std::vector<BlobDigest> added;
  for (const auto& [digest, bytes] : blobs.uploads()) {
    if (store_.put_blob(blobs.tenant(), digest, bytes)) added.push_back(digest);
  }
  return added;
}

bool StoreWriter::run_later(std::size_t bytes, std::function<void()> write) {
  if (backlog_bytes_.fetch_add(bytes) + bytes > most_backlog_bytes) {
    backlog_bytes_ -= bytes;
    return false;
  }
  boost::asio::post(threads_, [this, bytes, write = std::move(write)] {
    try {
      write();
    } catch (const std::exception& error) {
      spdlog::warn("a write to the store failed: {}", quote(error.what()));
    }
    backlog_bytes_ -= bytes;
  });
  return true;
}

}  // namespace kiln
