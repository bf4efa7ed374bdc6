#pragma once

// The side of Kiln that starts nvcc. nvcc still drives the build: see stand_in.hpp for its steps.

#include "client/nvcc/program.hpp"
#include "client/nvcc/step_context.hpp"

namespace kiln::nvcc {

/// Becomes nvcc, with Kiln in the place of its steps. The status, the outputs and the handling of
/// signals are thus nvcc's own. Returns only if nvcc cannot be run.
Error exec_nvcc(Program nvcc);

struct CommandExplanation {
  std::vector<StepReport> steps;  ///< Up to the first that is no hit.
  bool succeeded = false;
  std::string log;  ///< All that nvcc printed.
};

/// Runs nvcc for as long as its steps hit, with its outputs sent to a temporary directory.
Result<CommandExplanation> explain_nvcc(Program nvcc);

}  // namespace kiln::nvcc
