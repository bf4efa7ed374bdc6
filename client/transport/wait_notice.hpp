#pragma once

#include <string_view>

#include "client/transport/stream.hpp"

namespace kiln {

/// Writes "kiln: TEXT" on standard error.
void tell_user(std::string_view text);

/// Tells the user, once, why a wait that begins now is taking long.
class WaitNotice {
 public:
  /// Shorter waits are not explained.
  static constexpr std::chrono::seconds silent_period{4};

  /// Prints `reason` if `until` is more than `silent_period` after the start of the wait. Threads
  /// that wait at the same time print one notice between them.
  void explain(std::string_view reason, Deadline until = Deadline::clock::now());

 private:
  Deadline due_ = Deadline::clock::now() + silent_period;
};

}  // namespace kiln
