#include "service/resolve/reply_products.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/experimental/concurrent_channel.hpp>

#include "service/http/offload.hpp"

namespace kiln {
namespace {

namespace asio = boost::asio;

/// A mutex for coroutines: a channel with room for one message.
using AsyncMutex = asio::experimental::concurrent_channel<void(boost::system::error_code)>;

struct Unlock {
  void operator()(AsyncMutex* mutex) const {
    mutex->try_receive([](boost::system::error_code) {});
  }
};

/// Empty unless every product has its bytes.
std::optional<std::size_t> size_in_memory(const std::vector<Product>& products) {
  std::size_t size = 0;
  for (const Product& product : products) {
    if (product.bytes.empty()) return std::nullopt;
    size += product.bytes.size();
  }
  return size;
}

}  // namespace

struct ReplyProducts::Entry {
  Entry(const Tenant& tenant, BodyMemory& memory, asio::thread_pool& pool)
      : room{memory, tenant.name, BodyMemory::Direction::reply}, mutex{pool.get_executor(), 1} {}

  BodyMemory::Hold room;
  AsyncMutex mutex;  ///< Guards `room` and `products`, so that one caller reads for all.
  SharedProducts products;
};

asio::awaitable<SharedProducts> ReplyProducts::acquire(const Tenant& tenant,
                                                       std::vector<Handle> handles,
                                                       SharedProducts known, BodyMemory& memory) {
  const std::optional<std::size_t> known_size = size_in_memory(*known);
  if (known_size && *known_size <= limits::progress_bytes) co_return std::move(known);

  std::vector<BlobDigest> blobs;
  for (const Product& product : *known) blobs.push_back(product.record.blob);
  // All products of a reply have one hold, since waiting for a second one could deadlock.
  std::string key = entry_prefix(EntryKind::record, tenant);
  for (const Handle& handle : handles) key += handle.view();
  const auto entry = entries_.find_or_make(key, tenant, memory, readers_);

  if (!entry->mutex.try_send(boost::system::error_code{})) {
    known.reset();
    const auto [cancelled] =
        co_await entry->mutex.async_send(boost::system::error_code{}, asio::as_tuple);
    if (cancelled) throw boost::system::system_error{asio::error::operation_aborted};
  }
  const std::unique_ptr<AsyncMutex, Unlock> lock{&entry->mutex};

  if (!entry->products && known && known_size && entry->room.try_resize(*known_size)) {
    entry->products = known;
  }
  known.reset();
  if (!entry->products) {
    const auto measure = [&] {
      std::size_t size = 0;
      for (const BlobDigest& blob : blobs) size += store_.blob_size(tenant, blob).value_or(0);
      return size;
    };
    const auto read = [&]() -> SharedProducts {
      auto output = store_.with_products(tenant, {.handles = handles});
      if (!output) return nullptr;
      return std::make_shared<const std::vector<Product>>(std::move(output->products));
    };
    const std::size_t size = co_await offload(readers_, measure);
    co_await entry->room.wait_for(size);
    entry->products = co_await offload(readers_, read);
  }
  if (!entry->products) co_return nullptr;
  co_return SharedProducts{entry, entry->products.get()};
}

}  // namespace kiln
