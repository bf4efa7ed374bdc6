#pragma once

#include "service/resolve/reply_products.hpp"
#include "service/tiers/tiers.hpp"

namespace kiln {

/// Finds what a handle stands for, in any tier. The calls never block their executor.
class HandleReader {
 public:
  /// Both must outlive this.
  HandleReader(Tiers& tiers, ReplyProducts& products) : tiers_{tiers}, products_{products} {}

  /// A list of one product, which counts against `memory` while it is held.
  boost::asio::awaitable<Result<SharedProducts>> product(Tenant tenant, Handle handle,
                                                         BodyMemory& memory);
  boost::asio::awaitable<Result<Record>> record(Tenant tenant, Handle handle);

 private:
  Tiers& tiers_;
  ReplyProducts& products_;
  /// Lets an I/O thread answer a repeat by itself.
  LruCache<std::string, SharedProducts> recent_{memory_tier_bytes, memory_tier_lifetime};
};

}  // namespace kiln
