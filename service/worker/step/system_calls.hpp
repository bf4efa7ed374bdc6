#pragma once

#include "service/worker/step/step_files.hpp"

namespace kiln::worker {

/// Sends the reply and ends the process. `refusal` is as in `StepReply`.
using EndStep = void (*)(int status, const std::string& refusal);

/// Answers, from the job and its files, the system calls that the sandbox traps. Any that cannot be
/// answered as the caller's machine would ends the step, as does the tool's own exit. Call this
/// before entering the sandbox. The arguments must last as long as the process.
void answer_trapped_calls(const StepJob& of_job, StepFiles& from_files, EndStep on_end);

}  // namespace kiln::worker
