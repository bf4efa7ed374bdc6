#pragma once

#include "client/nvcc/program.hpp"

namespace kiln::nvcc {

/// Does an nvcc command, and gives its status. If the whole command is a hit, no compiler starts.
/// Otherwise nvcc drives the build, with Kiln in the place of its steps: as a child if the run is
/// to be recorded, and else in the place of this process.
Result<int> run_nvcc(Program nvcc);

}  // namespace kiln::nvcc
