#pragma once

#include <map>
#include <string>

#include "core/base/digest.hpp"

namespace kiln {

/// Common standard headers, which NVRTC lacks, in terms of CCCL and NVRTC's builtins. Those whose
/// names start with "kiln_" are parts of the others.
std::map<std::string, std::string> stand_in_headers();

/// Changes whenever a stand-in header does.
const BlobDigest& stand_ins_digest();

}  // namespace kiln
