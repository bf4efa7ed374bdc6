#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "cache/store/store.hpp"
#include "service/metrics/finished_job.hpp"
#include "service/metrics/histogram.hpp"

namespace kiln {

/// Where a hit came from. `flight` is the job of an equal request that it waited on.
enum class Tier : std::uint8_t { memory, disk, shared, flight };
/// How metrics and JSON name them, in the same order.
constexpr std::array tier_names{"memory", "disk", "shared", "flight"};

struct EventCounter {
  std::string_view name;  ///< As in /v1/stats. /metrics has it as kiln_NAME_total.
  std::string_view help;
};

inline constexpr auto event_counters = std::to_array<EventCounter>({
    {"command_hits", "Whole nvcc commands that were hits."},
    {"commands_published", "Results of whole nvcc commands that callers sent."},
    {"worker_deaths", "Jobs and fork servers that ended without a reply."},
    {"pch_made", "Precompiled headers made."},
    {"pch_declined", "Prefixes that were tried, and are compiled plainly."},
    {"pch_used", "Compiles that started from a precompiled header."},
    {"guesses", "Compiles that a working set's replay ran ahead of their requests."},
    {"guesses_used", "Those of them whose results were then asked for."},
    {"audits", "Compiles that were repeated without their precompiled header, and compared."},
    {"audit_differences", "Audits that got another result."},
});

/// A row of `event_counters`, by its name. A name that is not there does not compile.
struct EventName {
  consteval EventName(const char* name) {
    while (event_counters.at(row).name != name) ++row;
  }
  std::size_t row = 0;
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
    std::array<Counter, event_counters.size()> events;
    Counter audit_microseconds;  ///< Includes audits that were interrupted.
  };

  /// One tenant's share of `Counts`.
  struct TenantCounts {
    Counter hits;
    Counter misses;
    Counter jobs;
    Counter failed_jobs;
    Counter saved_milliseconds;
  };
  /// The counts last as long as the `Activity`.
  using CountsByTenant = std::map<Tenant, const TenantCounts*>;

  /// The totals since the start, as they stood at one time.
  struct Totals {
    Clock::time_point time;
    std::uint64_t hits = 0;
    std::uint64_t misses = 0;
    std::uint64_t saved_milliseconds = 0;
  };

  struct RecentJob {
    Clock::time_point finished;
    FinishedJob job;  ///< With each long text cut short.
  };

  void hit(const Tenant& tenant, Tier tier, std::chrono::milliseconds saved);
  void miss(const Tenant& tenant, MissReason reason);
  void job_finished(FinishedJob job);
  void count(EventName event) { counts_.events[event.row].add(); }
  void audit_ran(std::chrono::microseconds time) { counts_.audit_microseconds.add(time.count()); }
  /// Adds the present totals to the history, which keeps the last 360.
  void sample();

  const Counts& counts() const { return counts_; }
  /// Of those that have had a hit, a miss or a job.
  CountsByTenant counts_by_tenant() const;
  /// Oldest first, and ending with the present.
  std::vector<Totals> history() const;
  /// The tenant's last 50, newest first.
  std::vector<RecentJob> recent_jobs(const Tenant& tenant) const;

 private:
  Totals totals() const;
  TenantCounts& counts_of(const Tenant& tenant);

  Counts counts_;
  mutable std::shared_mutex tenants_mutex_;  // Apart from `mutex_`, so that no report delays a hit.
  std::map<Tenant, TenantCounts> tenants_;   // Only the token file can add a tenant.
  mutable std::mutex mutex_;
  std::deque<Totals> history_;
  std::map<Tenant, std::deque<RecentJob>> recent_jobs_;
};

}  // namespace kiln
