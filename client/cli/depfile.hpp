#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::cli {

/// For whom names are quoted.
enum class DepfileStyle : std::uint8_t {
  /// Make itself. A character that it cannot quote, such as `[`, is written as the wildcard `?`.
  make,
  /// Ninja and CMake, which read what GCC writes and know no wildcard.
  gcc,
};

/// One rule, with each prerequisite once.
std::string make_rule(std::string_view target, const std::vector<std::string>& prerequisites,
                      DepfileStyle style);

/// An empty rule for each header, so that Make goes on when one has been removed.
std::string rules_for_headers(const std::vector<std::string>& headers, DepfileStyle style);

}  // namespace kiln::cli
