#pragma once

#include <string>
#include <vector>

#include "core/version.hpp"

namespace kiln {

/// Before 13.6, nvJitLink's own cache can crash a process that makes incremental LTO links again
/// and again. There, `-r` together with `-lto` gets `-no-cache`, exactly once. Any other list of
/// options comes back as it is.
std::vector<std::string> with_mitigation(std::vector<std::string> options, Version nvjitlink);

}  // namespace kiln
