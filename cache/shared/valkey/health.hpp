#pragma once

#include <chrono>
#include <set>
#include <string>

#include "cache/store/report.hpp"

namespace kiln {

/// Decides from calls and checks whether results are being shared, and tells the operator of each
/// change. It reads no clock and takes no lock.
class ValkeyHealth {
 public:
  using Time = std::chrono::steady_clock::time_point;
  /// A nearly full server refuses results but takes the small write of a check. So a refusal counts
  /// for this long, whatever the checks say.
  static constexpr std::chrono::seconds refusal_period{5};

  /// `report` gets sentences without a subject, such as "is available again".
  explicit ValkeyHealth(Report report) : report_{std::move(report)} {}

  void check_began() { has_failed_since_check_began_ = false; }
  /// Every primary took a write. That counts unless something has failed meanwhile.
  void check_passed(Time now);
  /// `is_reachable`: some primary still answers.
  void failed(const std::string& problem, bool is_reachable);
  void refused(Time now) { refused_until_ = now + refusal_period; }
  /// For trouble that does not stop the sharing. At most one is reported each minute.
  void warn(const std::string& warning, Time now);

  bool is_sharing() const { return is_sharing_; }

 private:
  Report report_;
  bool is_sharing_ = false;
  bool has_failed_since_check_began_ = false;
  Time refused_until_;
  Time next_warning_;
  std::set<std::string> reported_;  // Since it was last available.
};

}  // namespace kiln
