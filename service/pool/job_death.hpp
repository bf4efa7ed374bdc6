#pragma once

// The limits of a job's process, and the words for the ways in which it can end without a reply.

#include "service/pool/worker_settings.hpp"
#include "service/worker/messages.hpp"

namespace kiln {

struct JobDeath {
  Error error;
  bool from_outside = false;  ///< The job is not to blame, so another try may well succeed.
};

worker::JobLimits limits_of(const WorkerSettings& settings);

JobDeath death_at_time_limit(const WorkerSettings& settings);
JobDeath death_by(const worker::Exit& exit, const WorkerSettings& settings);

}  // namespace kiln
