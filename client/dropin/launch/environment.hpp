#pragma once

#include <string>
#include <utility>
#include <vector>

#include "kiln/result.hpp"

namespace kiln::dropin {

using Variables = std::vector<std::pair<std::string, std::string>>;

/// A path of one of this installation's libraries that LD_PRELOAD can hold.
Result<std::string> library_to_preload(std::string_view name);
/// The present LD_PRELOAD without Kiln's libraries.
std::string foreign_preloads();
/// The present LD_PRELOAD, with libkiln-run.so of this installation.
Result<std::string> preloaded_libraries();
/// The variables that put Kiln into a program and its children, given the present ones.
Result<Variables> dropin_variables();

}  // namespace kiln::dropin
