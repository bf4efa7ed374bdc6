#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <variant>

#include "client/session/turns.hpp"
#include "core/base/limits.hpp"
#include "core/base/lru_cache.hpp"
#include "core/protocol/record.hpp"
#include "kiln/library.hpp"
#include "kiln/requests.hpp"

namespace kiln {

/// What a client keeps for each handle: the request, the product and the loaded library. Each has
/// its own bound, so that large code cannot push out requests. Safe to share between threads.
class HandleCache {
 public:
  using Request = std::variant<CompileRequest, LinkRequest>;
  using SharedProduct = std::shared_ptr<const Product>;
  using Load = std::function<Result<std::shared_ptr<const Library::State>>()>;

  explicit HandleCache(std::size_t request_bytes = 64 * limits::mib,
                       std::size_t library_bytes = 256 * limits::mib)
      : requests_{request_bytes}, recent_libraries_{library_bytes} {}

  /// Needed to restore a handle that the service has evicted. Shared `Headers` count once.
  void put_request(const Handle& handle, CompileRequest request);
  void put_request(const Handle& handle, LinkRequest request);
  std::optional<Request> request(const Handle& handle);

  /// Saves fetching bytes that came with the answer.
  SharedProduct put_product(const Handle& handle, Product product);
  SharedProduct product(const Handle& handle) { return products_.find(handle).value_or(nullptr); }

  /// Needed so that a handle has one library, and so one set of globals. Calls `load` unless the
  /// library is recent or a caller still holds it. Other threads wait.
  Result<Library> library(const Handle& handle, const Load& load);
  /// Forgets the library, so that the driver unloads it once no caller holds it.
  void unload(const Handle& handle);
  void unload_all();

 private:
  struct StoredRequest {
    Request request;  // Without its headers, whose layers are entries of their own.
    std::vector<BlobDigest> header_layers;
  };
  using SharedRequest = std::shared_ptr<const StoredRequest>;
  using SharedLibraryState = std::shared_ptr<const Library::State>;

  /// The handle's library, which is `loaded` if it had none. It then counts as recent.
  SharedLibraryState share(const Handle& handle, const SharedLibraryState& loaded);

  static constexpr std::size_t product_bytes = 64 * limits::mib;

  LruCache<std::variant<Handle, BlobDigest>, std::variant<SharedRequest, Headers>> requests_;
  LruCache<Handle, SharedProduct> products_{product_bytes};
  LruCache<Handle, Library> recent_libraries_;
  Turns<Handle> loading_;
  std::mutex libraries_mutex_;
  std::unordered_map<Handle, std::weak_ptr<const Library::State>> libraries_;
  std::size_t libraries_after_sweep_ = 0;
};

}  // namespace kiln
