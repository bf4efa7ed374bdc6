#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <unordered_set>

#include "client/transport/call_limits.hpp"
#include "client/transport/messages.hpp"
#include "core/base/try.hpp"

namespace kiln {

/// Lets threads that want the same thing wait while the first one gets it (single flight). They
/// share no error: each looks for the result afterwards, and may have to get it for itself.
template <class Key>
class Turns {
 public:
  /// Ends the turn when it is destroyed.
  using Turn = std::unique_ptr<Turns, std::function<void(Turns*)>>;

  /// The turn for `key`, if no other thread has it. Otherwise waits for that turn's end, within the
  /// limits of the thread's call, and gives null.
  Result<Turn> take(const Key& key, std::string_view awaited) {
    std::unique_lock lock{mutex_};
    if (const auto [entry, is_new] = taken_.insert(key); is_new) {
      return Turn{this, [&taken = *entry](Turns* turns) { turns->end(taken); }};
    }
    while (taken_.contains(key) && !is_in_message_handler()) {
      ended_.wait_until(lock, CallScope::next_check());
      KILN_TRY(CallScope::check(awaited));
    }
    return Turn{};
  }

 private:
  void end(const Key& key) {
    const std::scoped_lock lock{mutex_};
    taken_.erase(taken_.find(key));
    ended_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable ended_;
  std::unordered_set<Key> taken_;
};

}  // namespace kiln
