#include "client/session/handle_cache.hpp"

#include <utility>

#include "client/gpu/state.hpp"
#include "client/headers/header_content.hpp"
#include "core/base/try.hpp"

namespace kiln {
namespace {

using Words = std::vector<std::string>;

constexpr std::size_t entry_bytes = 1024;

std::size_t bytes_of(const Words& words) {
  std::size_t bytes = 0;
  for (const std::string& word : words) bytes += sizeof(std::string) + word.size();
  return bytes;
}

std::size_t bytes_of(const Headers::Content& headers) {
  std::size_t bytes = headers.encoded.size();
  for (const auto& [name, directives] : headers.directives) {
    bytes += name.size() + directives.memory_bytes();
  }
  return bytes;
}

}  // namespace

void HandleCache::put_request(const Handle& handle, CompileRequest request) {
  const Headers headers = std::exchange(request.headers, {});
  const std::size_t bytes = entry_bytes + request.source.size() + request.path.size() +
                            bytes_of(request.names) + bytes_of(request.options) +
                            bytes_of(request.prefix_map);
  StoredRequest stored{std::move(request)};
  for (const Headers& layer : layers_of(headers)) {
    const Headers::Content& content = *layer.content();
    stored.header_layers.push_back(content.digest);
    if (!requests_.find(content.digest)) requests_.put(content.digest, layer, bytes_of(content));
  }
  requests_.put(handle, std::make_shared<const StoredRequest>(std::move(stored)), bytes);
}

void HandleCache::put_request(const Handle& handle, LinkRequest request) {
  std::size_t bytes = entry_bytes + bytes_of(request.options) +
                      bytes_of(request.keep_kernels.value_or(Words{})) +
                      bytes_of(request.keep_globals.value_or(Words{}));
  for (const LinkInput& input : request.inputs) {
    const auto* content = std::get_if<std::string>(&input.content);
    bytes += sizeof input + input.label.size() + (content ? content->size() : 0);
  }
  requests_.put(handle, std::make_shared<const StoredRequest>(StoredRequest{std::move(request)}),
                bytes);
}

std::optional<HandleCache::Request> HandleCache::request(const Handle& handle) {
  const auto entry = requests_.find(handle);
  if (!entry) return std::nullopt;
  StoredRequest stored = *std::get<SharedRequest>(*entry);
  for (const BlobDigest& digest : stored.header_layers) {
    const auto layer = requests_.find(digest);
    if (!layer) return std::nullopt;
    Headers& headers = std::get<CompileRequest>(stored.request).headers;
    headers = std::get<Headers>(*layer).over(headers);
  }
  return std::move(stored.request);
}

HandleCache::SharedProduct HandleCache::put_product(const Handle& handle, Product product) {
  auto shared = std::make_shared<const Product>(std::move(product));
  // One that exceeds the bound is kept alone: the caller is about to ask for its bytes.
  products_.put(handle, shared, std::min(entry_bytes + shared->bytes.size(), product_bytes));
  return shared;
}

Result<Library> HandleCache::library(const Handle& handle, const Load& load) {
  if (auto recent = recent_libraries_.find(handle)) return *std::move(recent);
  const auto turn = KILN_TRY(loading_.take(handle, "another thread's load of the same handle"));
  if (auto held = share(handle, nullptr)) return Library{std::move(held)};
  const auto loaded = KILN_TRY(load());
  return Library{share(handle, loaded)};
}

HandleCache::SharedLibraryState HandleCache::share(const Handle& handle,
                                                   const SharedLibraryState& loaded) {
  const std::scoped_lock lock{libraries_mutex_};
  // The entries of unloaded libraries are dropped each time that their number has doubled.
  if (libraries_.size() > 2 * libraries_after_sweep_) {
    std::erase_if(libraries_, [](const auto& entry) { return entry.second.expired(); });
    libraries_after_sweep_ = libraries_.size();
  }
  auto& known = libraries_[handle];
  auto state = known.lock();
  if (!state) known = state = loaded;
  if (state) recent_libraries_.put(handle, Library{state}, entry_bytes + state->code_bytes());
  return state;
}

void HandleCache::unload(const Handle& handle) {
  // The driver may wait for kernels to end, so the last copy goes after the locks are released.
  const auto last = recent_libraries_.find(handle);
  const std::scoped_lock lock{libraries_mutex_};
  recent_libraries_.erase(handle);
  libraries_.erase(handle);
}

void HandleCache::unload_all() {
  const std::scoped_lock lock{libraries_mutex_};
  for (const auto& [handle, library] : std::exchange(libraries_, {}))
    recent_libraries_.erase(handle);
}

}  // namespace kiln
