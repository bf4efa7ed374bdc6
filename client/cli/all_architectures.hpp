#pragma once

#include "client/cli/words.hpp"

namespace kiln::cli {

/// Expands `-arch=all` and `-arch=all-major` as nvcc does. Only for these is the service asked for
/// the targets of `toolkit`, or if that is empty, of KILN_TOOLKIT or the newest toolkit.
Result<Words> with_all_architectures(const Words& options, const std::string& toolkit);

}  // namespace kiln::cli
