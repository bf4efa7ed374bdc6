#pragma once

#include <array>
#include <boost/asio/awaitable.hpp>
#include <cstddef>
#include <list>
#include <map>
#include <mutex>
#include <string>

#include "core/base/limits.hpp"

namespace kiln {

/// A body of more bytes is handled apart from smaller ones, so that it cannot delay them.
constexpr std::size_t large_body_bytes = 4 * limits::mib;

/// Keeps the bytes of all requests and replies under way within a limit, `--body-memory`. Each body
/// belongs to an account, such as a tenant. Safe to share between threads.
///
/// Bodies of up to 64 KiB are not counted. The others fall into four classes: small and large
/// requests, and small and large replies. A body fits if its account then holds no more in that
/// class than is left free: of 1 GiB, one account can take 512 MiB, and a second 256 MiB. The large
/// classes together stay within three quarters of the limit. The only body of its class always
/// fits, so no class can block another.
class BodyMemory {
 public:
  enum class Direction : std::uint8_t { request, reply };

  /// The room for one body. It is given back with this object.
  class Hold {
   public:
    /// `memory` must outlive the hold.
    Hold(BodyMemory& memory, std::string account, Direction direction)
        : memory_{memory}, account_{std::move(account)}, direction_{direction} {}
    ~Hold() { set(0); }
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;

    /// False, and nothing is held, if there is no room. Shrinking always succeeds.
    bool try_resize(std::size_t bytes);
    /// Waits for room, and holds nothing meanwhile. Throws if the wait is cancelled.
    boost::asio::awaitable<void> wait_for(std::size_t bytes);
    /// For bytes that are in memory already, whether they fit or not.
    void set(std::size_t bytes);

   private:
    friend class BodyMemory;
    BodyMemory& memory_;
    const std::string account_;
    const Direction direction_;
    std::size_t bytes_ = 0;
  };

  explicit BodyMemory(std::size_t limit) : limit_{limit} {}

  std::size_t bytes() const;
  std::size_t replies_waiting() const;

 private:
  struct Waiter;
  struct BodyClass {
    std::size_t total = 0;
    std::map<std::string, std::size_t> by_account;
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
