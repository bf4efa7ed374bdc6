#pragma once

// NVRTC takes two paths for one file if they are equal once `..` is resolved as text. That makes
// `/kiln/include1/../x.h` and `/kiln/include2/../x.h` one, although the caller's directories may
// lie far apart, and `#pragma once` would then drop a header. The same goes for any names that a
// prefix map gives them. A compile that meets such a pair is run again with each of its directories
// deep below a root of its own.

#include <string>

#include "compiler/compile_job.hpp"

namespace kiln {

/// The directory with padding after it.
std::string with_deep_root(std::string directory);
CompileJob with_deep_roots(CompileJob job);

/// A path, an option or a log as it would be without the padding.
std::string with_shallow_roots(std::string text);

}  // namespace kiln
