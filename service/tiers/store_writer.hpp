#pragma once

#include <atomic>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/thread_pool.hpp>
#include <functional>
#include <memory>

#include "core/base/lru_cache.hpp"
#include "core/protocol/protocol.hpp"
#include "service/kinds/request_blobs.hpp"
#include "service/tiers/tiers.hpp"

namespace kiln {

/// Writes requests' uploads into the store. The store takes one write at a time, and a large one
/// takes seconds, so the threads that look up hits leave every write to this. Safe to share between
/// threads.
class StoreWriter {
 public:
  /// `tiers` must outlive this.
  explicit StoreWriter(Tiers& tiers) : tiers_{tiers}, store_{tiers.store()} {}
  /// Finishes the writes that were left to the background.
  ~StoreWriter() { threads_.join(); }

  /// For other work that writes, or whose time grows with an upload's size.
  boost::asio::thread_pool& threads() { return threads_; }
  /// For a request that has no uploads yet.
  std::shared_ptr<RequestBlobs> blobs_of(const Tenant& tenant) const {
    return std::make_shared<RequestBlobs>(store_, memory_, tenant);
  }

  /// Whether the request has new uploads, and the store is to keep them. If the request's files
  /// (`files` may be null) would fill more than half of the store, they serve this request alone.
  /// This is decided before any write is put off, since later requests rely on a waiting upload.
  /// Blocks on the disk.
  bool admit(const RequestBlobs& blobs, const FileTable* files);
  /// Stores and shares admitted uploads. Nothing else may use `blobs` meanwhile.
  boost::asio::awaitable<void> write_uploads(RequestBlobs& blobs);
  /// The same without a wait. False, and nothing is done, if too much is waiting already.
  bool write_uploads_later(const std::shared_ptr<const RequestBlobs>& blobs);
  /// `Store::touch` without a wait. It is skipped if too much is waiting already.
  void touch_later(const Task& task, std::shared_ptr<const JobOutput> output);

  /// Fails if the client can never meet the need, since neither the store nor one request can hold
  /// all of its files.
  Result<void> check_can_be_met(const protocol::Need& need, const RequestBlobs& blobs,
                                const FileTable* files);

 private:
  static constexpr std::size_t most_backlog_bytes = 16 * limits::mib;

  bool takes_half_the_store(const RequestBlobs& blobs, const FileTable* files);
  /// Returns the digests of the uploads that are new in the store.
  std::vector<BlobDigest> store(const RequestBlobs& blobs);
  bool run_later(std::size_t bytes, std::function<void()> write);

  Tiers& tiers_;
  Store& store_;
  const std::shared_ptr<BlobsInMemory> memory_ =
      std::make_shared<BlobsInMemory>(most_backlog_bytes);
  std::atomic<std::size_t> backlog_bytes_ = 0;
  /// The entry keys of recent uploads that were too large to keep.
  LruCache<std::string, bool> declined_{65'536, std::chrono::minutes{10}};
  boost::asio::thread_pool threads_{2};
};

}  // namespace kiln
