#pragma once

#include <cstddef>
#include <map>
#include <mutex>

#include "cache/entries.hpp"

namespace kiln::http {

/// Bounds the bytes of all requests and replies that are under way. Safe to share between threads.
///
/// A tenant may hold no more than it leaves free, so there is always room for the next one. Small
/// bodies go uncounted, so uploads cannot keep hits out.
class BodyMemory {
 public:
  /// What one exchange holds. It is given back with this object.
  class Hold {
   public:
    /// Both must outlive the hold, and `tenant` must not change while it has any bytes.
    Hold(BodyMemory& memory, const Tenant& tenant) : memory_{memory}, tenant_{tenant} {}
    ~Hold() { resize(0); }
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;

    /// False, and nothing is held, if there is no room. A body that is alone always fits.
    bool resize(std::size_t bytes);

   private:
    BodyMemory& memory_;
    const Tenant& tenant_;
    std::size_t bytes_ = 0;
  };

  explicit BodyMemory(std::size_t limit) : limit_{limit} {}

  std::size_t bytes() const;

 private:
  const std::size_t limit_;
  mutable std::mutex mutex_;
  std::size_t total_ = 0;
  std::map<Tenant, std::size_t> by_tenant_;
};

}  // namespace kiln::http
