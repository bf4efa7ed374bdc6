#include "client/session/thread_pool.hpp"

#include <atomic>
#include <latch>
#include <system_error>

#include "client/transport/messages.hpp"
#include "core/base/never_destroyed.hpp"

namespace kiln {
namespace {

/// The work of one `for_each`. A thread that comes to it after the end finds nothing to do.
class Batch {
 public:
  Batch(std::size_t count, const std::function<void(std::size_t)>& work)
      : work_{work}, exceptions_(count), unfinished_{static_cast<std::ptrdiff_t>(count)} {}

  void take_part() {
    for (std::size_t at = next_++; at < exceptions_.size(); at = next_++) {
      try {
        work_(at);
      } catch (const std::exception&) {
        exceptions_[at] = std::current_exception();
      }
      unfinished_.count_down();
    }
  }

  void wait() const {
    unfinished_.wait();
    for (const std::exception_ptr& exception : exceptions_) {
      if (exception) std::rethrow_exception(exception);
    }
  }

 private:
  const std::function<void(std::size_t)>& work_;
  std::vector<std::exception_ptr> exceptions_;
  std::atomic<std::size_t> next_ = 0;
  std::latch unfinished_;
};

}  // namespace

ThreadPool& ThreadPool::of_process() {
  static constinit NeverDestroyed<ThreadPool> pool;
  return pool.get([] { return std::make_unique<ThreadPool>(); },
                  [](const ThreadPool& made) { return made.process_ == ::getpid(); });
}

void ThreadPool::submit(std::function<void()> task, CallLimits limits) {
  if (is_in_message_handler()) {  // Every thread may be waiting for the call that it interrupted.
    task();
    return;
  }
  const std::scoped_lock lock{mutex_};
  if (threads_ < most_threads) {
    start_detached([this] { run_tasks(); });
    ++threads_;
  } else if (!limits.is_unlimited() && !is_watching_limits_) {
    start_detached([this] { end_tasks_past_limits(); });
    is_watching_limits_ = true;
  }
  queue_.push_back({std::move(task), std::move(limits)});
}

void ThreadPool::for_each(std::size_t count, const std::function<void(std::size_t)>& work) {
  const auto batch = std::make_shared<Batch>(count, work);
  try {
    for (std::size_t threads = 1; threads < std::min(count, most_threads); ++threads) {
      submit([batch] { batch->take_part(); });
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
  }
  batch->take_part();
  batch->wait();
}

void ThreadPool::run_tasks() {
  std::unique_lock lock{mutex_};
  while (!queue_.empty()) {
    auto task = std::move(queue_.front().run);
    queue_.pop_front();
    lock.unlock();
    std::exchange(task, {})();
    lock.lock();
  }
  --threads_;
}

void ThreadPool::end_tasks_past_limits() {
  for (bool is_needed = true; is_needed;) {
    std::this_thread::sleep_for(between_cancel_checks);
    std::list<Task> ended;
    std::unique_lock lock{mutex_};
    is_needed = false;
    for (auto next = queue_.begin(); next != queue_.end();) {
      const auto task = next++;
      if (task->limits.is_unlimited()) continue;
      is_needed = true;
      if (task->limits.is_reached()) ended.splice(ended.end(), queue_, task);
    }
    is_watching_limits_ = is_needed;
    lock.unlock();
    for (const Task& task : ended) task.run();
  }
}

}  // namespace kiln
