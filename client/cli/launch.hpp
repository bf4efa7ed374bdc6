#pragma once

// Running another program, for `kiln run` and `kiln nvcc`.

#include <cstdint>
#include <functional>

#include "client/cli/words.hpp"

namespace kiln::cli {

/// Replaces this process with `command`. If that fails, gives the status that a shell would.
int exec_program(Words command);

enum class Launched : std::uint8_t { program, nvcc };

/// Calls `exec` in a child, and at its end prints what Kiln did for it. Gives its exit status.
int run_with_stats(const std::function<int()>& exec, Launched launched);

}  // namespace kiln::cli
