#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "service/kinds/compile/audit_budget.hpp"
#include "service/kinds/task.hpp"
#include "service/resolve/fleet.hpp"
#include "service/schedule/job_queue.hpp"
#include "service/toolkits/toolkits.hpp"

namespace kiln {

/// Compiles again, plainly, the first result from each precompiled header and a sample of later
/// ones. If the two differ, all that came from the header's prefix is retired, and the plain result
/// is stored. An audit holds no place in the queue: it starts while one is free, and is killed when
/// callers need them all. Safe to share between threads.
class Auditor {
 public:
  using Clock = std::chrono::steady_clock;

  /// A result from a precompiled header, with what it takes to make it again.
  struct Audit {
    Task task;
    worker::Job job;
    HeaderSource headers;
    Outcome outcome;
    bool is_first_use = false;
  };

  /// `fleet` may be null. All must outlive this.
  Auditor(const JobQueue& queue, Toolkits& toolkits, Store& store, Fleet* fleet,
          Activity& activity);

  /// To be told of every job of a caller, once its result is stored.
  void job_finished(Clock::duration time, std::optional<Audit> audit);

 private:
  /// Waits until one may start. Empty when it is time to stop.
  std::optional<Audit> next(const std::stop_token& stop);
  bool is_quiet() const;
  /// False if it had to give way.
  bool run(const Audit& audit, const std::stop_token& stop);
  void heal(const Audit& audit, JobOutput plain);
  void work(const std::stop_token& stop);

  const JobQueue& queue_;
  Toolkits& toolkits_;
  Store& store_;
  Fleet* fleet_;
  Activity& activity_;

  std::mutex mutex_;  // Guards the next five.
  std::condition_variable_any has_work_;
  std::deque<Audit> first_uses_;
  std::optional<Audit> sample_;  // The latest of the other results.
  AuditBudget budget_;
  Clock::time_point last_job_;
  std::jthread thread_;  // Last, so that it ends first.
};

}  // namespace kiln
