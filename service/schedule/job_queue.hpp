#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "cache/store/entries.hpp"
#include "service/pool/worker_settings.hpp"

namespace kiln {

/// Runs blocking jobs, a fixed number at once. The next place goes to the tenant that holds the
/// fewest, and each tenant has a queue of its own, so that none can crowd out another.
class JobQueue {
 public:
  using Job = std::function<void()>;  ///< Must not throw.

  JobQueue(unsigned places, std::size_t queue_length);
  ~JobQueue();

  /// Waits for the jobs that run. No other starts.
  void close();

  /// False if the tenant's queue is full.
  bool submit(const Tenant& tenant, Job job);
  Load load() const;
  bool has_free_place() const;

 private:
  struct Lane {
    std::deque<Job> waiting;
    std::size_t running = 0;
    std::uint64_t last_turn = 0;
  };

  void work();
  Lane& next_lane();

  const std::size_t places_;
  const std::size_t queue_length_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Tenant, Lane> lanes_;
  Load load_;
  std::uint64_t turns_ = 0;
  bool is_closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace kiln
