#pragma once

// No includes beyond these: the preloaded library, which needs libc alone, reads the list too.

#include <array>
#include <string_view>

namespace kiln {

/// The programs that nvcc runs on files alone: they read no header and start no process.
constexpr std::array<std::string_view, 3> step_tool_names{"cudafe++", "cicc", "ptxas"};

}  // namespace kiln
