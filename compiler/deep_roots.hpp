#pragma once

// NVRTC takes two paths for one file if they are equal once `..` is resolved as text. That makes
// `/kiln/include1/../x.h` and `/kiln/include2/../x.h` one, although the caller's directories may
// lie far apart, and `#pragma once` would then drop a header. A compile that meets such a pair is
// run again with each neutral directory deep below a root of its own.

#include <string>

#include "compiler/compile_job.hpp"

namespace kiln {

/// The path with padding after its neutral directory, if it is in one.
std::string with_deep_root(std::string path);
CompileJob with_deep_roots(CompileJob job);

/// A path, an option or a log as it would be without the padding.
std::string with_shallow_roots(std::string text);

}  // namespace kiln
