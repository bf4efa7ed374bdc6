#include "cache/shared/valkey/health.hpp"

namespace kiln {
namespace {

constexpr std::size_t most_reports_per_outage = 8;
constexpr std::chrono::minutes warning_period{1};

}  // namespace

void ValkeyHealth::check_passed(Time now) {
  if (has_failed_since_check_began_ || now < refused_until_) return;
  is_sharing_ = true;
  if (!reported_.empty()) report_("is available again");
  reported_.clear();
}

void ValkeyHealth::failed(const std::string& problem, bool is_reachable) {
  is_sharing_ = false;
  has_failed_since_check_began_ = true;
  if (reported_.size() == most_reports_per_outage || !reported_.insert(problem).second) return;
  report_((is_reachable ? "does not take every result: "
                        : "is unavailable, so this node works alone: ") +
          problem);
}

void ValkeyHealth::warn(const std::string& warning, Time now) {
  if (now < next_warning_) return;
  next_warning_ = now + warning_period;
  report_(warning);
}

}  // namespace kiln
