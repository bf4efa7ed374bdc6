#pragma once

#include "client/nvcc/step_setup.hpp"

namespace kiln::nvcc {

struct CommandExplanation {
  std::optional<Explanation> whole;  ///< Unset if the command cannot be looked up as a whole.
  std::string why_not_stored;        ///< Empty if a run is expected to leave a result.
  ReportedRun run;  ///< Up to the first step that is no hit. There is none after a whole hit.
};

/// Unless the whole command would hit, runs nvcc for as long as its steps do, with its outputs sent
/// to a temporary directory.
Result<CommandExplanation> explain_nvcc(const Program& nvcc);

}  // namespace kiln::nvcc
