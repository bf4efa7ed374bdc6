#pragma once

#include "service/kinds/task.hpp"
#include "service/metrics/activity.hpp"
#include "service/schedule/job_queue.hpp"
#include "service/toolkits/toolkits.hpp"

namespace kiln {

/// What a kind's runner may keep references to.
struct RunnerSetup {
  const WorkerSettings& settings;
  const JobQueue& queue;
  Toolkits& toolkits;
  const Retirements& retirements;
  Activity& activity;
};

/// A job that has ended.
struct JobRun {
  JobEnding ending;
  /// A precompiled header's first success, or its first error. Those are always audited.
  bool is_first_use = false;
  std::optional<worker::Job> job{};  ///< What an audit would run again.
  JobSubject subject{};
};

/// Runs the jobs of one kind. A node has one for each kind, which all threads share.
class JobRunner {
 public:
  virtual ~JobRunner() = default;

  /// Blocks until the job has ended. An error means that it could not be started.
  virtual Result<JobRun> run(const Task& task, const worker::KeepWaiting& is_wanted) = 0;
  /// For `explain`. May block on the store.
  virtual std::optional<PrecompiledHeaderUse> foresee_precompiled_header(const Task& /*task*/) {
    return std::nullopt;
  }
};

}  // namespace kiln
