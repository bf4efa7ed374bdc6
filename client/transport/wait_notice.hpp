#pragma once

#include <string_view>

#include "client/transport/messages.hpp"
#include "client/transport/stream.hpp"

namespace kiln {

/// Tells the user, once, why a wait that begins now is taking long.
class WaitNotice {
 public:
  /// Shorter waits are not explained.
  static constexpr std::chrono::seconds silent_period{4};

  /// Gives `reason` if `until` is more than `silent_period` after the start of the wait. Threads
  /// that wait at the same time give one notice between them.
  void explain(std::string_view reason, Deadline until = Deadline::clock::now());

 private:
  Deadline due_ = Deadline::clock::now() + silent_period;
};

}  // namespace kiln
