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

/// Runs blocking jobs, a fixed number at once. Each tenant has a queue of its own, and a free slot
/// goes to the tenant with the fewest jobs running, so that no tenant can crowd out another.
class JobQueue {
 public:
  using Job = std::function<void()>;  ///< Must not throw.

  JobQueue(unsigned slots, std::size_t queue_length);
  ~JobQueue();

  /// Waits for the running jobs to end. Queued ones never start.
  void close();

  /// False if the tenant's queue is full.
  bool submit(const Tenant& tenant, Job job);
  /// Runs the job when no tenant's is waiting. It should end early while `is_crowded`.
  void submit_when_idle(Job job);
  /// Whether a tenant's job waits for a slot that such a job has.
  bool is_crowded() const;

  /// Jobs for idle times count as running, but never as queued.
  Load load() const;
  bool has_free_slot() const;

 private:
  struct TenantQueue {
    std::deque<Job> waiting;
    std::size_t running = 0;
    std::uint64_t last_turn = 0;
  };

  void work();
  void run_when_idle(std::unique_lock<std::mutex>& lock);
  TenantQueue& next_tenant();

  const std::size_t slots_;
  const std::size_t queue_length_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Tenant, TenantQueue> tenants_;
  Load load_;  // Of the tenants' jobs.
  std::deque<Job> when_idle_;
  std::size_t running_when_idle_ = 0;
  std::uint64_t turns_ = 0;
  bool is_closing_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace kiln
