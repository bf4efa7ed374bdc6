#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/experimental/concurrent_channel.hpp>
#include <chrono>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "core/protocol/outcome.hpp"

namespace kiln {

/// Equal for tasks that would run the same job.
using JobKey = Digest<struct OfJob>;

/// One source can come with several file tables: from a walk, cut down to an earlier read set, or
/// guessed. Their jobs are *alike* if the tables agree on each path that both answer for.
struct Likeness {
  JobKey family;  ///< The same, without the files.
  std::shared_ptr<const FileTable> files;
};

/// What a job gives all who wait for it. An error here means that it left no outcome to store.
struct JobResult {
  Result<std::shared_ptr<const JobOutput>> output;
  bool ran_job = false;  ///< False if the outcome was stored, and for all waiters but the first.
};

/// Lets equal tasks that overlap in time share one job. Safe to share between threads.
class SingleFlight {
 public:
  using Clock = std::chrono::steady_clock;
  /// A job that has not finished, with those who wait for it.
  struct PendingJob;
  using PendingJobPtr = std::shared_ptr<PendingJob>;

  /// One request's wait for the pending job with its key, or else for one that is alike. If there
  /// is neither, it makes one.
  class Waiter {
   public:
    Waiter(SingleFlight& owner, const JobKey& key, const boost::asio::any_io_executor& executor,
           const std::optional<Likeness>& likeness = {});
    ~Waiter();

    /// The first waiter has to see to it that `finish` is called, now or later and on any thread.
    bool is_first() const { return is_first_; }
    /// If not, the job is only alike, and its result may not fit.
    bool has_own_key() const { return has_own_key_; }
    const PendingJobPtr& job() const { return job_; }
    /// `ran_job` is true for the first waiter alone. Throws if the request is cancelled.
    boost::asio::awaitable<JobResult> result();

   private:
    friend class SingleFlight;

    SingleFlight& owner_;
    boost::asio::experimental::concurrent_channel<void(boost::system::error_code)> finished_;
    PendingJobPtr job_;
    bool is_first_ = false;
    bool has_own_key_ = false;
  };

  /// A job stays wanted for `grace_period` after its last waiter has left, so that a client that
  /// lost its connection can come back.
  explicit SingleFlight(Clock::duration grace_period) : grace_period_{grace_period} {}

  /// A pending job that nobody waits for yet, and that the caller must finish. Null if one is
  /// alike.
  PendingJobPtr start(const JobKey& key, const Likeness& likeness);
  void finish(const PendingJobPtr& job, JobResult result);
  /// Once this has been false, nobody can join the job any more.
  bool is_wanted(const PendingJobPtr& job);

 private:
  PendingJobPtr find(const JobKey& key, const std::optional<Likeness>& likeness) const;
  PendingJobPtr add(const JobKey& key, const std::optional<Likeness>& likeness);
  void forget(const PendingJobPtr& job);

  const Clock::duration grace_period_;
  std::mutex mutex_;  // Also guards the pending jobs themselves.
  std::unordered_map<JobKey, PendingJobPtr> pending_;
  std::unordered_multimap<JobKey, PendingJobPtr> families_;
};

}  // namespace kiln
