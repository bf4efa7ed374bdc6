#pragma once

#include <string>
#include <vector>

#include "compiler/header_pack.hpp"
#include "compiler/nvrtc.hpp"

namespace kiln {

/// The headers below the directories, and after them those that NVRTC carries inside itself from
/// 13.3 on: most of CUDA's, and CCCL. `nvrtc.install_bundled_headers` must not be null.
Result<HeaderPack> read_with_bundled_headers(std::vector<std::string> directories,
                                             const Nvrtc& nvrtc);

}  // namespace kiln
