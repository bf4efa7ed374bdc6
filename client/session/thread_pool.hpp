#pragma once

#include <unistd.h>

#include <cstddef>
#include <functional>
#include <list>
#include <mutex>

#include "client/transport/call_limits.hpp"

namespace kiln {

/// The threads of asynchronous and parallel calls. A thread starts when there is work for it, and
/// ends when there is none. Nothing waits for the threads, not even `exit`, so all that they use
/// must be owned by their tasks or never be destroyed. Safe to share between threads.
class ThreadPool {
 public:
  /// The threads only wait, so their number suits the service's cores, not this machine's.
  static constexpr std::size_t most_threads = 64;

  /// The one pool. A forked child gets a new one, without its parent's tasks.
  static ThreadPool& of_process();

  /// Runs `task` when a thread is free, or else once the started `limits` are reached, when it must
  /// return at once. `task` must not throw. Throws `system_error` if there can be no thread.
  void submit(std::function<void()> task, CallLimits limits = {});

  /// Calls `work` with each number below `count`, in parallel. The calling thread takes part, and
  /// waits only for work that has begun, so a task may call this while the pool is full.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& work);

 private:
  struct Task {
    std::function<void()> run;
    CallLimits limits;
  };

  void run_tasks();
  void end_tasks_past_limits();

  const pid_t process_ = ::getpid();
  std::mutex mutex_;
  std::list<Task> queue_;
  std::size_t threads_ = 0;
  bool is_watching_limits_ = false;
};

}  // namespace kiln
