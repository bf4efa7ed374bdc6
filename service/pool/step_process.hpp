#pragma once

#include <variant>

#include "service/pool/job_death.hpp"
#include "service/worker/message_socket.hpp"

namespace kiln {

/// Starts the program at `tool` with libkiln-step.so, which enters the sandbox before it hands the
/// tool its arguments. Blocks until it has replied, or is killed for passing its deadline or for no
/// longer being wanted.
std::variant<worker::StepReply, JobDeath> run_step_process(const std::string& tool,
                                                           const worker::StepJob& job,
                                                           const WorkerSettings& settings,
                                                           const worker::KeepWaiting& is_wanted);

}  // namespace kiln
