#include "service/schedule/single_flight.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/error.hpp>
#include <set>

namespace kiln {

namespace asio = boost::asio;

struct SingleFlight::PendingJob {
  JobKey key;
  std::optional<Likeness> likeness;
  std::set<Waiter*> waiters;
  Clock::time_point last_waiter_left;
  JobResult result;
};

SingleFlight::Waiter::Waiter(SingleFlight& owner, const JobKey& key,
                             const asio::any_io_executor& executor,
                             const std::optional<Likeness>& likeness)
    : owner_{owner}, finished_{executor, 1} {
  const std::scoped_lock lock{owner_.mutex_};
  job_ = owner_.find(key, likeness);
  is_first_ = !job_;
  if (is_first_) job_ = owner_.add(key, likeness);
  has_own_key_ = job_->key == key;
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

SingleFlight::PendingJobPtr SingleFlight::start(const JobKey& key, const Likeness& likeness) {
  const std::scoped_lock lock{mutex_};
  return find(key, likeness) ? nullptr : add(key, likeness);
}

SingleFlight::PendingJobPtr SingleFlight::find(const JobKey& key,
                                               const std::optional<Likeness>& likeness) const {
  if (const auto equal = pending_.find(key); equal != pending_.end()) return equal->second;
  if (!likeness) return nullptr;
  for (auto [other, end] = families_.equal_range(likeness->family); other != end; ++other) {
    const auto& files = other->second->likeness.value().files;
    if (!files || !likeness->files || have_equal_contents(files->files, *likeness->files)) {
      return other->second;
    }
  }
  return nullptr;
}

SingleFlight::PendingJobPtr SingleFlight::add(const JobKey& key,
                                              const std::optional<Likeness>& likeness) {
  auto job = std::make_shared<PendingJob>(key, likeness);
  pending_.emplace(key, job);
  if (likeness) families_.emplace(likeness->family, job);
  return job;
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
  if (entry == pending_.end() || entry->second != job) return;
  pending_.erase(entry);
  if (!job->likeness) return;
  const auto [first, end] = families_.equal_range(job->likeness->family);
  families_.erase(std::find_if(first, end, [&](const auto& each) { return each.second == job; }));
}

}  // namespace kiln
