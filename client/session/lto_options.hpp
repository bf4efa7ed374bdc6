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

/// With LTO it is the link that generates code, so it needs the options that say how, and they then
/// apply to every unit. One that trades precision for speed is therefore passed on only if all the
/// units have it, and a restriction if any has.
LtoOptions lto_options_for(std::span<const CompileOptions> units);

}  // namespace kiln
