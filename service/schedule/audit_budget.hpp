#pragma once

#include <algorithm>
#include <chrono>

namespace kiln {

/// Decides when an audit may start, so that audits cost a small share of what callers' jobs do.
class AuditBudget {
 public:
  using Duration = std::chrono::steady_clock::duration;

  /// Audits may take 1 second for every 25 seconds of jobs.
  static constexpr int job_time_per_audit_time = 25;

  void count_job(Duration time) {
    // Credit is capped at about one audit, or a long run of jobs would end in a burst of audits.
    credit_ =
        std::min(credit_ + time / job_time_per_audit_time, std::max<Duration>(last_audit_, time));
  }

  void count_audit(Duration time) {
    credit_ -= time;
    last_audit_ = time;
  }

  /// A header's first use may be audited whenever the budget is not negative.
  bool allows_first() const { return credit_ >= Duration::zero(); }
  bool allows_sample() const { return credit_ >= last_audit_; }

 private:
  Duration credit_{};
  Duration last_audit_{};
};

}  // namespace kiln
