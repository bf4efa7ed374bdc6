#include "service/schedule/scheduler.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace kiln {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

/// Two tasks with one key run the same job if nothing was retired in between, and their callers
/// found the same files. This leaves the files out.
JobKey family_of(const Task& task, std::uint64_t epoch) {
  KeyBuilder key;
  key.add("tenant", task.tenant.name).add("key", task.key).add("epoch", std::to_string(epoch));
  if (task.recache) key.add("recache", "");
  return key.finish<JobKey>();
}

JobKey job_key(const Task& task, const JobKey& family) {
  KeyBuilder key;
  key.add("family", family);
  if (task.is_guess) key.add("guess", "");  // It may end without a result.
  if (!task.files) return key.finish<JobKey>();
  for (const auto& [path, file] : task.files->files) {
    if (file.digest) key.add(path, *file.digest).add("identity", std::to_string(file.identity));
  }
  return key.finish<JobKey>();
}

/// Whether a job that was alike has done for the task what its own would.
bool serves(const JobResult& result, const Task& task) {
  return result.output ? compare((*result.output)->outcome.reads, task.files.get()).may_agree()
                       : fault_of(result.output.error().code) == Fault::input;
}

JobResult without_job(JobOutput output) {
  return {std::make_shared<const JobOutput>(std::move(output))};
}

}  // namespace

Scheduler::Scheduler(const WorkerSettings& settings, Toolkits& toolkits, Tiers& tiers,
                     Activity& activity)
    : job_timeout_{settings.job_timeout},
      tiers_{tiers},
      queue_{settings.count, settings.queue_length},
      executor_{settings, queue_, toolkits, tiers, activity} {}

void Scheduler::close() {
  is_closing_ = true;
  lease_waits_.stop();
  lease_waits_.join();
  queue_.close();
}

asio::awaitable<JobResult> Scheduler::run(std::shared_ptr<const Task> task, JobCause cause) {
  const std::uint64_t epoch = tiers_.store().retirements().epoch(task->tenant);
  const JobKey family = family_of(*task, epoch);
  const JobKey key = job_key(*task, family);
  if (auto death = recent_deaths_.find(key)) co_return JobResult{*std::move(death)};
  const auto executor = co_await asio::this_coro::executor;
  for (std::optional likeness = Likeness{family, task->files};; likeness.reset()) {
    SingleFlight::Waiter waiter{single_flight_, key, executor, likeness};
    if (waiter.is_first()) enqueue({key, {family.bytes}, waiter.job(), task, cause, epoch});
    JobResult result = co_await waiter.result();
    if (waiter.has_own_key() || serves(result, *task)) co_return result;
  }
}

Scheduler::GuessEnding Scheduler::run_guess(const std::shared_ptr<const Task>& task,
                                            const JobCause& cause) {
  const std::uint64_t epoch = tiers_.store().retirements().epoch(task->tenant);
  const JobKey family = family_of(*task, epoch);
  const auto pending = single_flight_.start(job_key(*task, family), {family, task->files});
  if (!pending) return GuessEnding::not_needed;

  bool gave_way = false;
  const auto is_wanted = [&] {
    gave_way =
        gave_way || is_closing_ || (queue_.is_crowded() && !single_flight_.is_wanted(pending));
    return !gave_way;
  };
  JobResult result{Error{.message = "another job does the same"}};
  try {
    if (const auto lease = tiers_.try_lease(task->tenant, {family.bytes});
        lease && !already_done(tiers_.store(), *task)) {
      result = executor_.execute(task, cause, epoch, Clock::now(), is_wanted);
    }
  } catch (const std::exception& error) {
    result = {Error{.message = error.what()}};
  }
  single_flight_.finish(pending, result);
  if (result.ran_job) return GuessEnding::ran;
  return gave_way ? GuessEnding::gave_way : GuessEnding::not_needed;
}

void Scheduler::enqueue(const QueuedJob& job) {
  if (queue_.submit(job.task->tenant, [this, job] { take_turn(job); })) return;
  single_flight_.finish(job.pending, {Error{ErrorCode::busy,
                                            "the queue is full; send fewer requests at once, or "
                                            "raise kilnd's --queue or --workers"}});
}

void Scheduler::take_turn(const QueuedJob& job) {
  std::optional<JobResult> result;
  try {
    result = try_to_run(job);
  } catch (const std::exception& error) {
    result = {Error{.message = error.what()}};
  }
  if (!result) {
    // If the wait throws, the job is still pending, and its next turn finishes it.
    asio::co_spawn(lease_waits_, wait_for_other_node(job), [this, job](const auto& exception) {
      if (exception) enqueue(job);
    });
    return;
  }
  if (result->ran_job && !result->output && fault_of(result->output.error().code) == Fault::input) {
    recent_deaths_.put(job.key, result->output.error());
  }
  single_flight_.finish(job.pending, *std::move(result));
}

std::optional<JobResult> Scheduler::try_to_run(const QueuedJob& job) {
  const Task& task = *job.task;
  if (!is_wanted(job)) return JobResult{Error{ErrorCode::busy, "the job was given up"}};
  std::optional<Tiers::Lease> lease;
  if (!task.recache) {
    // An equal job may have finished since the caller's lookup, here or on another node.
    if (auto done = already_done(tiers_.store(), task)) return without_job(*std::move(done));
    lease = tiers_.try_lease(task.tenant, job.lease);
    // The wait is bounded, or a job that never ends would time out on one node after the other.
    if (!lease && job.waited_for_other_nodes < job_timeout_) return std::nullopt;
    if (auto done = tiers_.done_by_other_node(task)) return without_job(*std::move(done));
  }
  return executor_.execute(job.task, job.cause, job.epoch, job.submitted,
                           [&] { return is_wanted(job); });
}

asio::awaitable<void> Scheduler::wait_for_other_node(QueuedJob job) {
  Clock::duration& waited = job.waited_for_other_nodes;
  asio::steady_timer pause{lease_waits_};
  do {
    const auto before = Clock::now();
    pause.expires_after(std::clamp<Clock::duration>(waited / 16, 2ms, 200ms));
    co_await pause.async_wait(asio::use_awaitable);
    waited += Clock::now() - before;
  } while (is_wanted(job) && waited < job_timeout_ &&
           tiers_.is_leased(job.task->tenant, job.lease));

  if (auto done = tiers_.done_by_other_node(*job.task)) {
    single_flight_.finish(job.pending, without_job(*std::move(done)));
  } else {
    enqueue(job);
  }
}

}  // namespace kiln
