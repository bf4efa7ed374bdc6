#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kiln::cli {

/// One rule, as Make, Ninja and CMake read it, with each prerequisite once.
///
/// A character that Make cannot quote, such as a line feed, is written as the wildcard `?`. Make
/// finds the file by that; Ninja does not, and so runs the command again. Neither misses an edit.
std::string make_rule(std::string_view target, const std::vector<std::string>& prerequisites);

/// An empty rule for each header, so that Make goes on when one has been removed.
std::string rules_for_headers(const std::vector<std::string>& headers);

}  // namespace kiln::cli
