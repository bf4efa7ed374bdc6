#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "cache/store/store.hpp"
#include "service/kinds/job_kind.hpp"
#include "service/metrics/histogram.hpp"

namespace kiln {

enum class Tier : std::uint8_t { memory, disk, shared, flight };
enum class MissReason : std::uint8_t { new_inputs, headers_changed, evicted, recache };

// How metrics and JSON name them, in the same order.
constexpr std::array tier_names{"memory", "disk", "shared", "flight"};
constexpr std::array miss_reason_names{"new_inputs", "headers_changed", "evicted", "recache"};

struct FinishedJob {
  const JobKind* kind = nullptr;
  Tenant tenant;
  std::string label;  ///< The caller's text: the program's name, or the link's inputs.
  std::chrono::microseconds queued{};
  std::chrono::microseconds ran{};
  std::optional<ErrorCode> error;
  std::string log;
};

/// Counts what the service does. Safe to share between threads, and cheap enough for every hit.
class Activity {
 public:
  using Clock = std::chrono::system_clock;

  struct Counts {
    std::array<Counter, tier_names.size()> hits;
    std::array<Counter, miss_reason_names.size()> misses;
    std::array<Histogram, job_kinds.size()> job_times;
    std::array<Counter, job_kinds.size()> failed_jobs;
    Histogram queue_times;
    Counter saved_milliseconds;
    Counter worker_deaths;
    Counter pch_made;
    Counter pch_declined;
    Counter pch_used;
    Counter audits;  ///< Those that came to a verdict.
    Counter audit_differences;
    Counter audit_microseconds;  ///< Also of those that had to give way.
  };

  /// The totals since the start, as they stood at one time.
  struct Totals {
    Clock::time_point time;
    std::uint64_t hits = 0;
    std::uint64_t misses = 0;
    std::uint64_t saved_milliseconds = 0;
  };

  struct RecentJob {
    Clock::time_point finished;
    FinishedJob job;  ///< With a long label or log cut short.
  };

  void hit(Tier tier, std::chrono::milliseconds saved);
  void miss(MissReason reason);
  void job_finished(FinishedJob job);
  /// A job or a template ended without a reply.
  void worker_died();
  void pch_made() { counts_.pch_made.add(); }
  /// A prefix turned out not to be fit for a precompiled header.
  void pch_declined() { counts_.pch_declined.add(); }
  void pch_used() { counts_.pch_used.add(); }
  void audit_ran(std::chrono::microseconds time) { counts_.audit_microseconds.add(time.count()); }
  void audit_difference() { counts_.audit_differences.add(); }
  void audit_finished() { counts_.audits.add(); }
  /// Adds the present totals to the history, which keeps the last 360.
  void sample();

  const Counts& counts() const { return counts_; }
  Totals totals() const;
  /// Oldest first, and ending with the present.
  std::vector<Totals> history() const;
  /// The tenant's last 50, newest first.
  std::vector<RecentJob> recent_jobs(const Tenant& tenant) const;

 private:
  Counts counts_;
  mutable std::mutex mutex_;
  std::deque<Totals> history_;
  std::map<Tenant, std::deque<RecentJob>> recent_jobs_;
};

}  // namespace kiln
