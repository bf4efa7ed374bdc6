#pragma once

#include <cstdint>
#include <string_view>

#include "client/cli/words.hpp"

namespace kiln::cli {

/// Which program reads the depfile. That decides how file names are quoted.
enum class DepfileStyle : std::uint8_t {
  /// Make itself. A character that it cannot quote, such as `[`, is written as the wildcard `?`.
  make,
  /// Ninja and CMake, which read what GCC writes and know no wildcard.
  gcc,
};

/// One rule, with each prerequisite once.
std::string make_rule(std::string_view target, const Words& prerequisites, DepfileStyle style);

/// An empty rule for each header, so that Make goes on when one has been removed.
std::string rules_for_headers(const Words& headers, DepfileStyle style);

}  // namespace kiln::cli
