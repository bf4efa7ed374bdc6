#pragma once

#include <array>
#include <boost/asio/awaitable.hpp>
#include <cstddef>
#include <list>
#include <map>
#include <mutex>

#include "cache/store/entries.hpp"
#include "core/base/limits.hpp"

namespace kiln {

/// A body of more bytes is handled apart from smaller ones, so that it cannot delay them.
constexpr std::size_t large_body_bytes = 4 * limits::mib;

/// The account of `--body-memory`: the bytes of all requests and replies that are under way. Safe
/// to share between threads.
///
/// Bodies of up to 64 KiB are not counted. The others fall into four classes: small and large
/// requests, and small and large replies. A body fits if its tenant then holds no more in that
/// class than is left free, and the large classes together stay within three quarters of the limit.
/// The only body of its class always fits, so no class can block another.
class BodyMemory {
 public:
  enum class Direction : std::uint8_t { request, reply };

  /// The room for one body. It is given back with this object.
  class Hold {
   public:
    /// Both must outlive the hold, and `tenant` must not change while it has any bytes.
    Hold(BodyMemory& memory, const Tenant& tenant, Direction direction)
        : memory_{memory}, tenant_{tenant}, direction_{direction} {}
    ~Hold() { set(0); }
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;

    /// False, and nothing is held, if there is no room. Shrinking always succeeds.
    bool try_resize(std::size_t bytes);
    /// Gives back what it holds, and waits for its turn. Throws if it is cancelled.
    boost::asio::awaitable<void> wait_for(std::size_t bytes);
    /// For bytes that are in memory already, whether they fit or not.
    void set(std::size_t bytes);

   private:
    friend class BodyMemory;
    BodyMemory& memory_;
    const Tenant& tenant_;
    const Direction direction_;
    std::size_t bytes_ = 0;
  };

  explicit BodyMemory(std::size_t limit) : limit_{limit} {}

  std::size_t bytes() const;
  std::size_t waiting() const;

 private:
  struct Waiter;
  struct BodyClass {
    std::size_t total = 0;
    std::map<Tenant, std::size_t> by_tenant;
    std::list<Waiter*> waiters;  ///< Oldest first.
  };

  // These need `mutex_`.
  BodyClass& class_of(const Hold& hold, std::size_t bytes);
  bool fits(const Hold& hold, std::size_t bytes);
  void assign(Hold& hold, std::size_t bytes);
  void admit_waiters();

  const std::size_t limit_;
  mutable std::mutex mutex_;
  std::array<BodyClass, 2> small_;  // By direction.
  std::array<BodyClass, 2> large_;
};

}  // namespace kiln
