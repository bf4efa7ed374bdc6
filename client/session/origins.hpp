#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "core/base/digest.hpp"
#include "core/base/limits.hpp"
#include "core/base/lru_cache.hpp"
#include "kiln/requests.hpp"

namespace kiln {

/// The requests behind the handles that a client was given, for making an evicted one again.
/// Headers that many requests share are held and counted once. Safe to share between threads.
class Origins {
 public:
  using Request = std::variant<CompileRequest, LinkRequest>;

  explicit Origins(std::size_t capacity_bytes = 64 * limits::mib) : entries_{capacity_bytes} {}

  void remember(const Handle& handle, CompileRequest request);
  void remember(const Handle& handle, LinkRequest request);
  std::optional<Request> recall(const Handle& handle);

 private:
  struct Origin {
    Request request;  // Without its headers, which are an entry of their own.
    std::optional<BlobDigest> headers;
  };
  using SharedOrigin = std::shared_ptr<const Origin>;

  LruCache<std::variant<Handle, BlobDigest>, std::variant<SharedOrigin, Headers>> entries_;
};

}  // namespace kiln
