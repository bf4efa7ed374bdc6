#include "service/kinds/forked_runner.hpp"

#include <spdlog/spdlog.h>

#include "core/base/try.hpp"

namespace kiln {

Result<JobRun> ForkedRunner::run(const Task& task, const worker::KeepWaiting& is_wanted) {
  JobRun run = KILN_TRY(run_with_retry(task, is_wanted));
  const auto* reply = std::get_if<worker::JobReply>(&run.ending);
  const bool has_product = reply && !reply->output.products.empty();
  run.subject = subject_of(task, has_product ? &reply->output.products.front().record : nullptr);
  const Toolkits::List toolkits = toolkits_.list();
  for (const protocol::ToolkitInfo& toolkit : *toolkits) {
    if (toolkit.fingerprint == task.toolkit) run.subject.toolkit = to_string(toolkit.version);
  }
  return run;
}

Result<JobRun> ForkedRunner::run_with_retry(const Task& task,
                                            const worker::KeepWaiting& is_wanted) {
  auto job = KILN_TRY(load(task));
  for (bool is_last_try = false;; is_last_try = true) {
    toolkits_.use([&](const auto&, const auto& info) { return info.fingerprint == task.toolkit; });
    const auto server = toolkits_.running_fork_server(task.toolkit);
    if (!server) return JobRun{JobDeath{server.error()}};
    JobRun run = run_in_child(*server, task, job, is_wanted);
    const auto* death = std::get_if<JobDeath>(&run.ending);
    if (death && task.is_guess && !is_wanted()) return death->error;  // It has given way.
    if (death) activity_.count("worker_deaths");
    if (!death || !death->from_outside || is_last_try) {
      run.job = std::move(job);
      return run;
    }
    spdlog::warn("running a job again: {}", death->error.message);
  }
}

}  // namespace kiln
