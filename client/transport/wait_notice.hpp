#pragma once

#include <string_view>

#include "client/transport/stream.hpp"

namespace kiln {

/// Writes "kiln: TEXT" on standard error.
void tell_user(std::string_view text);

/// Tells the user, once, why a wait that begins now is taking long.
class WaitNotice {
 public:
  /// A wait may last this long without a word.
  static constexpr std::chrono::seconds patience{4};

  /// Gives the reason if the wait is going to outlast the patience by lasting until `until`.
  /// Threads that wait side by side give one between them.
  void explain(std::string_view reason, Deadline until = Deadline::clock::now());

 private:
  Deadline due_ = Deadline::clock::now() + patience;
};

}  // namespace kiln
