#pragma once

#include <atomic>
#include <boost/asio/awaitable.hpp>

#include "cache/store/store.hpp"
#include "core/base/lru_cache.hpp"
#include "service/kinds/compile/auditor.hpp"
#include "service/kinds/task.hpp"
#include "service/resolve/fleet.hpp"
#include "service/schedule/flights.hpp"
#include "service/schedule/job_queue.hpp"
#include "service/toolkits/toolkits.hpp"

namespace kiln {

/// Turns misses into stored results: one job for all equal tasks, queued, run and written. In a
/// fleet, one node runs it under a lease while the others wait.
class Jobs {
 public:
  /// `fleet` may be null. All four must outlive this.
  Jobs(const WorkerSettings& settings, Toolkits& toolkits, Store& store, Fleet* fleet,
       Activity& activity);
  /// Kills the jobs that still run.
  ~Jobs();

  /// The output still has to be compared with the caller's files, since a job counts the lookups
  /// that they do not answer as absent.
  boost::asio::awaitable<Landing> run(Task task);
  Load load() const { return queue_.load(); }

 private:
  using Clock = std::chrono::steady_clock;

  /// A flight on its way to a landing.
  struct Trip {
    FlightKey key;
    Flights::Handle flight;
    Task task;
    std::uint64_t epoch = 0;  ///< The tenant's, which its outcome carries.
    Clock::time_point submitted = Clock::now();
    Clock::duration waited_for_others{};
  };

  void enqueue(const Trip& trip);
  /// Empty while another node has the lease.
  std::optional<Landing> attempt(const Trip& trip);
  Landing fly(const Trip& trip);
  /// Retires what is stored for the task if it differs, and gives the epoch for `fresh`.
  std::uint64_t make_way_for(const Outcome& fresh, const Trip& trip);
  boost::asio::awaitable<void> wait_for_other_node(Trip trip);
  bool is_wanted(const Trip& trip) { return !is_closing_ && flights_.is_wanted(trip.flight); }

  const std::chrono::milliseconds job_timeout_;
  Toolkits& toolkits_;
  Store& store_;
  Fleet* fleet_;
  Activity& activity_;
  Flights flights_;
  /// Crashes and limits are not stored, but callers that retry should not keep every worker busy.
  LruCache<FlightKey, Error> recent_deaths_{1024, std::chrono::minutes{1}};
  std::atomic<bool> is_closing_ = false;
  /// Waiting for another node takes no place in the queue, so the workers stay busy meanwhile.
  boost::asio::thread_pool waiting_room_{fleet_ ? 2U : 0U};
  JobQueue queue_;
  Auditor auditor_{queue_, toolkits_, store_, fleet_, activity_};
};

}  // namespace kiln
