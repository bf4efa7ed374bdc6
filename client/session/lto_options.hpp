#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/options/compile_options.hpp"

namespace kiln {

struct LtoOptions {
  std::vector<std::string> words;  ///< For nvJitLink.
  std::string warnings;            ///< A line for each option that not every unit gets.
};

/// With LTO the link generates the code, so it needs the units' code options, and applies them to
/// every unit. A fast-math option is thus passed on only if all units have it, a limit if any has.
LtoOptions lto_options_for(std::span<const CompileOptions> units);

}  // namespace kiln
