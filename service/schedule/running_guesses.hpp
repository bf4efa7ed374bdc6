#pragma once

#include <functional>

#include "service/kinds/task.hpp"
#include "service/schedule/single_flight.hpp"

namespace kiln {

/// Lets a request wait for a job that was started on a guess at it. Their keys are equal, but not
/// their file tables, so they are not one job. Safe to share between threads.
class RunningGuesses {
 public:
  /// Its argument tells whether a request waits for it. It must not throw.
  using Job = std::function<JobResult(const std::function<bool()>& is_awaited)>;

  /// Blocks. Empty, and the job does not run, if there is a guess at that key already.
  std::optional<JobResult> run(const std::shared_ptr<const Task>& guess, std::uint64_t epoch,
                               const Job& job);
  /// The output of a running guess, if it is what the task's own job would give. Else null.
  boost::asio::awaitable<std::shared_ptr<const JobOutput>> wait_for(const Task& task,
                                                                    std::uint64_t epoch);

 private:
  bool may_serve(const JobKey& key, const Task& task);

  SingleFlight flights_{SingleFlight::Clock::duration::zero()};
  std::mutex mutex_;
  std::unordered_map<JobKey, std::shared_ptr<const Task>> tasks_;
};

}  // namespace kiln
