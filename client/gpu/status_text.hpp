#pragma once

#include <string>

#include "client/gpu/driver.hpp"

namespace kiln {

/// Such as "out of memory (CUDA_ERROR_OUT_OF_MEMORY)", followed by what to do about it.
std::string status_text(const Driver& driver, CUresult status);

}  // namespace kiln
