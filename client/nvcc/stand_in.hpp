#pragma once

#include "client/nvcc/program.hpp"

namespace kiln::nvcc {

/// Does the work of cudafe++, cicc or ptxas for an nvcc that Kiln started, and gives the status.
/// Unless the service has done the step exactly, this process becomes the tool after all. So a
/// failing step's messages are the tool's own, and no fault of Kiln's fails a build.
Result<int> stand_in_for(const Program& tool);

}  // namespace kiln::nvcc
