#include "service/http/body_memory.hpp"

#include <algorithm>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/experimental/concurrent_channel.hpp>
#include <boost/asio/this_coro.hpp>
#include <set>

namespace kiln {
namespace {

namespace asio = boost::asio;

std::size_t counted(std::size_t bytes) {
  return bytes <= limits::progress_bytes ? 0 : bytes;
}

}  // namespace

struct BodyMemory::Waiter {
  Hold& hold;
  std::size_t bytes;
  asio::experimental::concurrent_channel<void(boost::system::error_code)> admitted;
};

bool BodyMemory::Hold::try_resize(std::size_t bytes) {
  bytes = counted(bytes);
  if (bytes <= bytes_) {
    set(bytes);
    return true;
  }
  const std::scoped_lock lock{memory_.mutex_};
  memory_.assign(*this, 0);
  const auto is_ahead = [&](const Waiter* waiter) { return waiter->hold.account_ == account_; };
  const bool fits = std::ranges::none_of(memory_.class_of(*this, bytes).waiters, is_ahead) &&
                    memory_.fits(*this, bytes);
  if (fits) memory_.assign(*this, bytes);
  memory_.admit_waiters();
  return fits;
}

asio::awaitable<void> BodyMemory::Hold::wait_for(std::size_t bytes) {
  if (try_resize(bytes)) co_return;
  Waiter waiter{*this, bytes, {co_await asio::this_coro::executor, 1}};
  std::list<Waiter*>& queue = memory_.class_of(*this, bytes).waiters;
  {
    const std::scoped_lock lock{memory_.mutex_};
    queue.push_back(&waiter);
    memory_.admit_waiters();
  }
  const auto leave = [&](Waiter* leaving) {
    const std::scoped_lock lock{memory_.mutex_};
    if (bytes_ != 0) return;  // It was admitted, and so is out of the queue.
    queue.remove(leaving);
    memory_.admit_waiters();
  };
  const std::unique_ptr<Waiter, decltype(leave)> leave_on_exit{&waiter, leave};
  if (const auto [cancelled] = co_await waiter.admitted.async_receive(asio::as_tuple); cancelled) {
    throw boost::system::system_error{asio::error::operation_aborted};
  }
}

void BodyMemory::Hold::set(std::size_t bytes) {
  bytes = counted(bytes);
  if (bytes == bytes_) return;
  const std::scoped_lock lock{memory_.mutex_};
  memory_.assign(*this, bytes);
  memory_.admit_waiters();
}

std::size_t BodyMemory::bytes() const {
  const std::scoped_lock lock{mutex_};
  return small_[0].total + small_[1].total + large_[0].total + large_[1].total;
}

std::size_t BodyMemory::replies_waiting() const {
  constexpr auto reply = static_cast<std::size_t>(Direction::reply);
  const std::scoped_lock lock{mutex_};
  return small_[reply].waiters.size() + large_[reply].waiters.size();
}

BodyMemory::BodyClass& BodyMemory::class_of(const Hold& hold, std::size_t bytes) {
  return (bytes > large_body_bytes ? large_ : small_)[static_cast<std::size_t>(hold.direction_)];
}

bool BodyMemory::fits(const Hold& hold, std::size_t bytes) {
  BodyClass& own_class = class_of(hold, bytes);
  if (own_class.total == 0) return true;
  const std::size_t large = large_[0].total + large_[1].total;
  const std::size_t large_limit = limit_ - limit_ / 4;
  if (bytes > large_body_bytes && large + bytes > large_limit) return false;
  // A large body that only fits because it is alone takes nothing from the small ones.
  const std::size_t total = small_[0].total + small_[1].total + std::min(large, large_limit);
  const std::size_t held = own_class.by_account[hold.account_] + bytes;
  return held + total + bytes <= limit_;
}

void BodyMemory::assign(Hold& hold, std::size_t bytes) {
  BodyClass& before = class_of(hold, hold.bytes_);
  before.total -= hold.bytes_;
  before.by_account[hold.account_] -= hold.bytes_;
  BodyClass& after = class_of(hold, bytes);
  after.total += bytes;
  after.by_account[hold.account_] += bytes;
  hold.bytes_ = bytes;
}

/// An account's waiters keep their order, so that a stream of smaller bodies cannot starve one.
void BodyMemory::admit_waiters() {
  for (auto* classes : {&small_, &large_}) {
    for (BodyClass& each : *classes) {
      std::set<std::string_view> blocked_accounts;
      for (auto next = each.waiters.begin(); next != each.waiters.end();) {
        Waiter& waiter = **next;
        const std::string& account = waiter.hold.account_;
        if (blocked_accounts.contains(account) || !fits(waiter.hold, waiter.bytes)) {
          blocked_accounts.insert(account);
          ++next;
          continue;
        }
        assign(waiter.hold, waiter.bytes);
        waiter.admitted.try_send(boost::system::error_code{});
        next = each.waiters.erase(next);
      }
    }
  }
}

}  // namespace kiln
