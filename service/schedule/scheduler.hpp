#pragma once

#include <atomic>

#include "service/schedule/executor.hpp"
#include "service/schedule/single_flight.hpp"

namespace kiln {

/// Decides whether and when a miss gets a job. Tasks that are equal or alike share one job, which
/// waits for its turn in the queue. In a fleet, the node that gets the lease runs the job and the
/// others wait for it.
class Scheduler {
 public:
  /// All but the settings must outlive this.
  Scheduler(const WorkerSettings& settings, Toolkits& toolkits, Tiers& tiers, Activity& activity);
  ~Scheduler() { close(); }
  /// Kills the jobs that still run, and starts no more.
  void close();

  /// The output still has to be compared with the caller's files, since a job takes a path that
  /// the file table does not answer for as absent.
  boost::asio::awaitable<JobResult> run(std::shared_ptr<const Task> task, JobCause cause);
  enum class GuessEnding : std::uint8_t { ran, not_needed, gave_way };
  /// Calls `turn` on a worker's thread, once no caller's job waits for one.
  void when_idle(JobQueue::Job turn) { queue_.submit_when_idle(std::move(turn)); }
  /// For such a turn: runs a job that nobody has asked for yet. It gives way to a caller's job,
  /// unless its own request has come.
  GuessEnding run_guess(const std::shared_ptr<const Task>& task, const JobCause& cause);

  Load load() const { return queue_.load(); }
  JobRunner& runner_of(const JobKind& kind) { return executor_.runner_of(kind); }

 private:
  using Clock = std::chrono::steady_clock;

  /// A pending job, with all that it takes to start it.
  struct QueuedJob {
    JobKey key;
    LeaseKey lease;  ///< Without the files, since other nodes' tables may be only alike.
    SingleFlight::PendingJobPtr pending;
    std::shared_ptr<const Task> task;
    JobCause cause;           ///< Of the first request, if several share the job.
    std::uint64_t epoch = 0;  ///< The tenant's when the job was asked for; see retirements.hpp.
    Clock::time_point submitted = Clock::now();
    Clock::duration waited_for_other_nodes{};
  };

  void enqueue(const QueuedJob& job);
  /// Runs on a thread of the queue when the job's turn has come.
  void take_turn(const QueuedJob& job);
  /// Empty while another node has the lease.
  std::optional<JobResult> try_to_run(const QueuedJob& job);
  boost::asio::awaitable<void> wait_for_other_node(QueuedJob job);
  bool is_wanted(const QueuedJob& job) {
    return !is_closing_ && single_flight_.is_wanted(job.pending);
  }

  const std::chrono::milliseconds job_timeout_;
  Tiers& tiers_;
  SingleFlight single_flight_{std::chrono::seconds{5}};
  /// Crashes and timeouts are not stored. Returning the same error for a minute keeps callers that
  /// retry from occupying every worker.
  LruCache<JobKey, Error> recent_deaths_{1024, std::chrono::minutes{1}};
  std::atomic<bool> is_closing_ = false;
  /// Jobs wait for other nodes here and not in the queue, so that the workers stay busy meanwhile.
  boost::asio::thread_pool lease_waits_{tiers_.has_shared() ? 2U : 0U};
  JobQueue queue_;
  Executor executor_;
};

}  // namespace kiln
