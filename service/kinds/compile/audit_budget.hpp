#pragma once

#include <algorithm>
#include <chrono>

namespace kiln {

/// Decides when an audit may start, so that audits cost a small share of what callers' jobs do.
class AuditBudget {
 public:
  using Duration = std::chrono::steady_clock::duration;

  /// The share is one in so many.
  static constexpr int jobs_per_audit = 25;

  void count_job(Duration time) {
    // Enough for one more sample, and no more: savings would come out in a burst.
    credit_ = std::min(credit_ + time / jobs_per_audit, std::max<Duration>(last_audit_, time));
  }

  void count_audit(Duration time) {
    credit_ -= time;
    last_audit_ = time;
  }

  /// A header's first result cannot wait until its audit is paid for, only until earlier ones are.
  bool allows_first() const { return credit_ >= Duration::zero(); }
  bool allows_sample() const { return credit_ >= last_audit_; }

 private:
  Duration credit_{};
  Duration last_audit_{};
};

}  // namespace kiln
