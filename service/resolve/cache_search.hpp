#pragma once

#include "service/resolve/round.hpp"
#include "service/tiers/store_writer.hpp"

namespace kiln {

/// Plans a request and looks its task up: in the store, and then in the shared tier. The two stages
/// go together so that a hit from the disk changes threads only once. Safe to share between
/// threads.
class CacheSearch {
 public:
  /// Both must outlive this.
  CacheSearch(Tiers& tiers, StoreWriter& writer) : tiers_{tiers}, writer_{writer} {}

  /// Sets `round.task` if planning gets that far, and stores the request's uploads.
  boost::asio::awaitable<Result<Lookup>> search(Round& round);

 private:
  using Blobs = std::shared_ptr<RequestBlobs>;

  boost::asio::awaitable<Result<Lookup>> search_store(Round& round, Blobs blobs);
  Result<Lookup> search_shared_tier(Round& round, const Blobs& blobs);

  Tiers& tiers_;
  StoreWriter& writer_;
};

}  // namespace kiln
