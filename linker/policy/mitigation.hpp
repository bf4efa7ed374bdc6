#pragma once

#include <string>
#include <vector>

#include "core/base/version.hpp"

namespace kiln {

/// Before 13.6, nvJitLink's own cache can crash a process that makes incremental LTO links again
/// and again. There, `-r` together with `-lto` gets `-no-cache`, exactly once. Any other list of
/// options comes back as it is.
std::vector<std::string> with_mitigation(std::vector<std::string> options, Version nvjitlink);

/// For Kiln's internal links: adds `-no-cache`, unless the library is too old to have a cache and
/// so refuses the option.
std::vector<std::string> without_cache(std::vector<std::string> options, Version nvjitlink);

}  // namespace kiln
