#pragma once

#include <atomic>
#include <boost/asio/awaitable.hpp>

#include "cache/store.hpp"
#include "core/lru_cache.hpp"
#include "service/flights.hpp"
#include "service/job_queue.hpp"
#include "service/task.hpp"
#include "service/toolkits.hpp"

namespace kiln {

/// Turns misses into stored results: one job for all equal tasks, queued, run and written.
class Jobs {
 public:
  /// The references must outlive this.
  Jobs(const WorkerSettings& settings, Toolkits& toolkits, Store& store, Activity& activity);
  /// Kills the jobs that still run.
  ~Jobs();

  /// The output still has to be compared with the caller's files, since a job counts the lookups
  /// that they do not answer as absent.
  boost::asio::awaitable<Landing> run(Task task);
  Load load() const { return queue_.load(); }

 private:
  using Clock = std::chrono::steady_clock;

  Landing fly(const Task& task, const Flights::Handle& flight, Clock::time_point submitted);

  Toolkits& toolkits_;
  Store& store_;
  Activity& activity_;
  Flights flights_;
  /// Crashes and limits are not stored, but callers that retry should not keep every worker busy.
  LruCache<FlightKey, Error> recent_deaths_{1024, std::chrono::minutes{1}};
  std::atomic<bool> is_closing_ = false;
  JobQueue queue_;  // Last, so that its threads end first.
};

}  // namespace kiln
