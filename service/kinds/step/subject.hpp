#pragma once

#include "core/base/lru_cache.hpp"
#include "service/kinds/step/step_task.hpp"
#include "service/metrics/finished_job.hpp"

namespace kiln {

/// Finds out what steps build, which their requests do not say. Safe to share between threads.
class StepSubjects {
 public:
  using Files = std::map<std::string, std::string>;

  /// A step that failed has no `outputs`. Reads the tool's file, the first time that it is used.
  JobSubject of(const StepTask& step, const Files& inputs, const Files& outputs);

 private:
  std::string toolkit_of(const StepTask& step);

  LruCache<Fingerprint, std::string> toolkits_{256};  ///< By `StepTask::tool_stamp`.
};

}  // namespace kiln
