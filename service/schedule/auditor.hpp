#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "service/kinds/job_runner.hpp"
#include "service/schedule/audit_budget.hpp"
#include "service/schedule/job_queue.hpp"
#include "service/tiers/tiers.hpp"
#include "service/toolkits/toolkits.hpp"

namespace kiln {

/// Checks precompiled headers. It compiles again, without the header, the first result from each
/// header and a sample of later ones. If the two differ, all results from the header's prefix are
/// retired, and the plain result is stored. An audit takes no slot in the queue: it starts while a
/// slot is free, and is killed when callers need them all. Safe to share between threads.
class Auditor {
 public:
  using Clock = std::chrono::steady_clock;

  /// A result from a precompiled header, with what it takes to make it again.
  struct Audit {
    std::shared_ptr<const Task> task;
    worker::Job job;
    Outcome outcome;
    bool is_first_use = false;
  };

  /// All must outlive this.
  Auditor(const JobQueue& queue, Toolkits& toolkits, Tiers& tiers, Activity& activity);

  /// Call this after every job, once its result is stored: all jobs add to the audits' budget.
  void job_finished(Clock::duration time, std::optional<Audit> audit);

 private:
  /// Waits until an audit may start. Empty when it is time to stop.
  std::optional<Audit> next(const std::stop_token& stop);
  bool is_quiet() const;
  /// False if the audit was killed to make room for callers' jobs.
  bool run(const Audit& audit, const std::stop_token& stop);
  void replace_result(const Audit& audit, JobOutput plain);
  void work(const std::stop_token& stop);

  const JobQueue& queue_;
  Toolkits& toolkits_;
  Tiers& tiers_;
  Activity& activity_;

  std::mutex mutex_;  // Guards the next five.
  std::condition_variable_any has_work_;
  std::deque<Audit> first_uses_;
  std::optional<Audit> sample_;  // The latest result that is no first use.
  AuditBudget budget_;
  Clock::time_point last_job_;
  std::jthread thread_;  // Last, so that it ends first.
};

}  // namespace kiln
