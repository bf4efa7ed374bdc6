#pragma once

#include "service/schedule/auditor.hpp"
#include "service/schedule/single_flight.hpp"

namespace kiln {

/// Runs a task's job in a worker process and stores the outcome. Safe to share between threads.
class Executor {
 public:
  using Clock = std::chrono::steady_clock;

  /// All but the settings must outlive this.
  Executor(const WorkerSettings& settings, const JobQueue& queue, Toolkits& toolkits, Tiers& tiers,
           Activity& activity);

  /// Blocks until the job has ended, or was killed because `is_wanted` turned false. `epoch` is the
  /// tenant's epoch (see retirements.hpp) when the job was submitted.
  JobResult execute(const std::shared_ptr<const Task>& task, const JobCause& cause,
                    std::uint64_t epoch, Clock::time_point submitted,
                    const worker::KeepWaiting& is_wanted);

  JobRunner& runner_of(const JobKind& kind) { return *runners_[kind.index()]; }

 private:
  /// For `FinishedJob::changes`. Must come before the task's own job is stored.
  NameList changes_behind(MissReason reason, const Task& task);
  /// For KILN_RECACHE: retires what is stored for the task if it differs from `fresh`. Returns the
  /// epoch that `fresh` is to carry.
  std::uint64_t retire_if_different(const Task& task, const Outcome& fresh, std::uint64_t epoch);

  Tiers& tiers_;
  Activity& activity_;
  std::array<std::unique_ptr<JobRunner>, job_kinds.size()> runners_;
  Auditor auditor_;
};

}  // namespace kiln
