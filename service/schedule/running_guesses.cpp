#include "service/schedule/running_guesses.hpp"

#include <boost/asio/this_coro.hpp>

namespace kiln {
namespace {

JobKey guess_key(const Task& task, std::uint64_t epoch) {
  return KeyBuilder{}
      .add("tenant", task.tenant.name)
      .add("key", task.key)
      .add("epoch", std::to_string(epoch))
      .finish<JobKey>();
}

}  // namespace

std::optional<JobResult> RunningGuesses::run(const std::shared_ptr<const Task>& guess,
                                             std::uint64_t epoch, const Job& job) {
  const JobKey key = guess_key(*guess, epoch);
  std::unique_lock lock{mutex_};
  const auto pending = tasks_.contains(key) ? nullptr : flights_.start(key);
  if (!pending) return std::nullopt;
  tasks_[key] = guess;
  lock.unlock();

  JobResult result = job([&] { return flights_.is_wanted(pending); });
  flights_.finish(pending, result);
  lock.lock();
  tasks_.erase(key);
  return result;
}

boost::asio::awaitable<std::shared_ptr<const JobOutput>> RunningGuesses::wait_for(
    const Task& task, std::uint64_t epoch) {
  const JobKey key = guess_key(task, epoch);
  if (!may_serve(key, task)) co_return nullptr;
  const auto executor = co_await boost::asio::this_coro::executor;
  SingleFlight::Waiter waiter{flights_, key, executor};
  if (waiter.is_first()) flights_.finish(waiter.job(), {Error{.message = "the guess has ended"}});
  const auto output = (co_await waiter.result()).output;
  const bool fits = output && is_what_a_job_would_read((*output)->outcome.reads, task.files.get());
  co_return fits ? *output : nullptr;
}

bool RunningGuesses::may_serve(const JobKey& key, const Task& task) {
  std::unique_lock lock{mutex_};
  const auto found = tasks_.find(key);
  if (found == tasks_.end()) return false;
  const auto guessed = found->second->files;
  lock.unlock();
  return !guessed || !task.files || have_equal_contents(guessed->files, *task.files);
}

}  // namespace kiln
