#pragma once

// What comes before nvcc starts, so that Kiln stands in for its steps: see stand_in.hpp.

#include "client/nvcc/program.hpp"
#include "client/nvcc/step_context.hpp"

namespace kiln::nvcc {

/// Adds Kiln to nvcc's arguments and to this process's LD_PRELOAD. `output_options` come last. The
/// context lacks the renames if the host compiler cannot follow them. May throw `system_error`.
Result<StepContext> set_up_steps(Program& nvcc, const CommandLine& command, const Renames& renames,
                                 const std::vector<std::string>& output_options = {});

struct ReportedRun {
  std::vector<StepReport> steps;
  bool succeeded = false;
  std::string log;  ///< All that nvcc printed.
};

/// Runs nvcc as a child, in a mode in which its steps report.
ReportedRun run_with_reports(const Program& nvcc, StepContext context, StepMode mode);

}  // namespace kiln::nvcc
