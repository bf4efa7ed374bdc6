#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "kiln/result.hpp"

namespace kiln {

struct SpawnOptions {
  /// How far the child is set apart from its parent.
  enum class Isolation : std::uint8_t {
    none,
    process_group,  ///< Its own, with no blocked signal and no descriptor above the redirected.
    session,        ///< The same in its own session, in "/", and with no ignored signal.
  };
  /// Makes the child's descriptor `to` a copy of `from`, or else /dev/null.
  struct Redirection {
    int to = 0;
    std::optional<int> from{};
  };

  std::vector<std::string> arguments;                     ///< The program's path first.
  std::optional<std::vector<std::string>> environment{};  ///< NAME=VALUE. Unset: the parent's.
  std::vector<Redirection> redirections{};                ///< Applied in order.
  Isolation isolation = Isolation::none;
};

/// Starts a program without running a `fork` handler. The caller must reap the child.
Result<pid_t> spawn_process(SpawnOptions options);

}  // namespace kiln
