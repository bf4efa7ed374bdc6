#include "service/resolve/handle_reader.hpp"

namespace kiln {
namespace {

using boost::asio::awaitable;

Error gone(const Handle& handle) {
  return {ErrorCode::handle_gone,
          to_string(handle) + " is not in the cache; compile or link it again"};
}

}  // namespace

awaitable<Result<SharedProducts>> HandleReader::product(Tenant tenant, Handle handle,
                                                        BodyMemory& memory) {
  const std::string key = entry_key(EntryKind::record, tenant, handle);
  SharedProducts known = recent_.find(key).value_or(nullptr);
  if (!known) {
    const auto read = [&] { return tiers_.store().product(tenant, handle, largest_product_read); };
    auto stored = co_await tiers_.read_handle(tenant, handle, read);
    if (!stored) co_return gone(handle);
    std::vector<Product> list;
    const std::size_t size = list.emplace_back(*std::move(stored)).bytes.size();
    known = std::make_shared<const std::vector<Product>>(std::move(list));
    if (size != 0) recent_.put(key, known, size + 1024);
  }
  std::vector<Handle> handles(1, handle);
  auto products = co_await products_.acquire(tenant, std::move(handles), std::move(known), memory);
  if (!products) co_return gone(handle);
  co_return products;
}

awaitable<Result<Record>> HandleReader::record(Tenant tenant, Handle handle) {
  const auto read = [&] { return tiers_.store().record(tenant, handle); };
  auto stored = co_await tiers_.read_handle(tenant, handle, read);
  if (!stored) co_return gone(handle);
  co_return *std::move(stored);
}

}  // namespace kiln
