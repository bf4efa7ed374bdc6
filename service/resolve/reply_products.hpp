#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/thread_pool.hpp>
#include <memory>
#include <vector>

#include "cache/store/store.hpp"
#include "service/http/body_memory.hpp"
#include "service/http/weak_map.hpp"

namespace kiln {

using SharedProducts = std::shared_ptr<const std::vector<Product>>;

/// The products that replies are sending. Callers of the same products share one copy, which counts
/// once against `--body-memory` until the last of them lets go. Safe to share between threads.
class ReplyProducts {
 public:
  /// `store` must outlive this object, which must outlive the products that it gives.
  explicit ReplyProducts(Store& store) : store_{store} {}

  /// The handles' products with their bytes, once there is room in `memory`. Null if one has left
  /// the store. `known` has their records, and the bytes of any that were read already. Pass it
  /// with `std::move`, so that those bytes are freed during a wait.
  boost::asio::awaitable<SharedProducts> acquire(const Tenant& tenant, std::vector<Handle> handles,
                                                 SharedProducts known, BodyMemory& memory);

 private:
  struct Entry;

  Store& store_;
  /// Unpacking a large product would hold up the lookups on the disk threads.
  boost::asio::thread_pool readers_{2};
  WeakMap<Entry> entries_;
};

}  // namespace kiln
