#pragma once

#include <map>
#include <string>

namespace kiln {

/// Common standard headers, which NVRTC lacks, in terms of CCCL and NVRTC's builtins.
std::map<std::string, std::string> stand_in_headers();

}  // namespace kiln
