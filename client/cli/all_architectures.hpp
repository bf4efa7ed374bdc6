#pragma once

#include <string>
#include <vector>

#include "kiln/result.hpp"

namespace kiln::cli {

/// `options` with `-arch=all` and `-arch=all-major` spelled out as nvcc means them. Only those make
/// it ask the service for the targets of `toolkit`, or else of KILN_TOOLKIT or of its newest.
Result<std::vector<std::string>> with_all_architectures(const std::vector<std::string>& options,
                                                        const std::string& toolkit);

}  // namespace kiln::cli
