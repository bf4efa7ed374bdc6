#include "service/schedule/single_flight.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/error.hpp>
#include <set>

namespace kiln {

namespace asio = boost::asio;

struct SingleFlight::PendingJob {
  JobKey key;
  std::set<Waiter*> waiters;
  Clock::time_point last_waiter_left;
  JobResult result;
};

SingleFlight::Waiter::Waiter(SingleFlight& owner, const JobKey& key,
                             const asio::any_io_executor& executor)
    : owner_{owner}, finished_{executor, 1} {
  const std::scoped_lock lock{owner_.mutex_};
  PendingJobPtr& slot = owner_.pending_[key];
  is_first_ = !slot;
  if (is_first_) slot = std::make_shared<PendingJob>(PendingJob{.key = key});
  job_ = slot;
  job_->waiters.insert(this);
}

SingleFlight::Waiter::~Waiter() {
  const std::scoped_lock lock{owner_.mutex_};
  job_->waiters.erase(this);
  job_->last_waiter_left = Clock::now();
}

asio::awaitable<JobResult> SingleFlight::Waiter::result() {
  if (const auto [cancelled] = co_await finished_.async_receive(asio::as_tuple); cancelled) {
    throw boost::system::system_error{asio::error::operation_aborted};
  }
  co_return JobResult{job_->result.output, is_first_ && job_->result.ran_job};
}

SingleFlight::PendingJobPtr SingleFlight::start(const JobKey& key) {
  const std::scoped_lock lock{mutex_};
  PendingJobPtr& slot = pending_[key];
  return slot ? nullptr : slot = std::make_shared<PendingJob>(PendingJob{.key = key});
}

void SingleFlight::finish(const PendingJobPtr& job, JobResult result) {
  const std::scoped_lock lock{mutex_};
  job->result = std::move(result);
  forget(job);
  for (Waiter* waiter : job->waiters) waiter->finished_.try_send(boost::system::error_code{});
}

bool SingleFlight::is_wanted(const PendingJobPtr& job) {
  const std::scoped_lock lock{mutex_};
  if (!job->waiters.empty() || Clock::now() - job->last_waiter_left < grace_period_) return true;
  forget(job);
  return false;
}

void SingleFlight::forget(const PendingJobPtr& job) {
  const auto entry = pending_.find(job->key);
  if (entry != pending_.end() && entry->second == job) pending_.erase(entry);
}

}  // namespace kiln
