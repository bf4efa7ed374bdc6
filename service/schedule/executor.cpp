#include "service/schedule/executor.hpp"

#include <spdlog/spdlog.h>

#include "core/base/text.hpp"
#include "service/kinds/explain.hpp"

namespace kiln {

using std::chrono::duration_cast;

Executor::Executor(const WorkerSettings& settings, const JobQueue& queue, Toolkits& toolkits,
                   Tiers& tiers, Activity& activity)
    : tiers_{tiers}, activity_{activity}, auditor_{queue, toolkits, tiers, activity} {
  for (const JobKind& kind : job_kinds) {
    runners_[kind.index()] =
        kind.make_runner({settings, queue, toolkits, tiers.store().retirements(), activity});
  }
}

JobResult Executor::execute(const std::shared_ptr<const Task>& task, const JobCause& cause,
                            std::uint64_t epoch, Clock::time_point submitted,
                            const worker::KeepWaiting& is_wanted) {
  NameList changes = changes_behind(cause.reason, *task);
  const auto started = Clock::now();
  auto ended = runner_of(*task->kind).run(*task, is_wanted);
  if (!ended) return {ended.error()};
  JobRun& run = *ended;
  const auto ran = Clock::now() - started;

  auto* reply = std::get_if<worker::JobReply>(&run.ending);
  const std::optional<Error> error =
      reply ? reply->output.outcome.error : std::get<JobDeath>(run.ending).error;
  activity_.job_finished(
      {.kind = task->kind,
       .tenant = task->tenant,
       .label = task->label,
       .subject = std::move(run.subject),
       .cause = cause,
       .changes = std::move(changes),
       .queued = duration_cast<std::chrono::microseconds>(started - submitted),
       .ran = duration_cast<std::chrono::microseconds>(ran),
       .error = error ? std::optional{error->code} : std::nullopt,
       .log = error ? to_string(*error) : reply->output.outcome.log,
       .is_guess = task->is_guess,
       .precompiled_header = reply ? reply->output.outcome.precompiled_header : std::nullopt});
  if (!reply) return {*error, true};

  Outcome& outcome = reply->output.outcome;
  outcome.milliseconds =
      static_cast<std::uint32_t>(duration_cast<std::chrono::milliseconds>(ran).count());
  outcome.epoch = task->recache ? retire_if_different(*task, outcome, epoch) : epoch;
  std::optional<Auditor::Audit> audit;
  if (outcome.prefix) audit = {task, std::move(run.job).value(), outcome, run.is_first_use};

  auto stored = std::make_shared<const JobOutput>(tiers_.put(*task, std::move(reply->output)));
  auditor_.job_finished(ran, std::move(audit));
  return {std::move(stored), true};
}

NameList Executor::changes_behind(MissReason reason, const Task& task) {
  if (reason == MissReason::new_inputs) return changed_ingredients(tiers_.store(), task);
  if (reason == MissReason::headers_changed) {
    return changed_headers(tiers_.all_outcomes(task), task);
  }
  return {};
}

std::uint64_t Executor::retire_if_different(const Task& task, const Outcome& fresh,
                                            std::uint64_t epoch) {
  std::vector<Outcome> wrong = tiers_.all_outcomes(task);
  std::erase_if(wrong, [&](const Outcome& outcome) {
    return !is_what_a_job_would_read(outcome.reads, task.files.get()) || !differ(outcome, fresh);
  });
  if (wrong.empty()) return epoch;
  Retirements& retirements = tiers_.store().retirements();
  for (const Outcome& outcome : wrong) {  // The fresh compile was plain, like an audit.
    if (outcome.prefix) retirements.retire(task.tenant, *outcome.prefix);
  }
  spdlog::warn("the stored result for {} differs from a fresh one, which replaces it",
               quote(task.label));
  return retirements.retire(task.tenant, task.key);
}

}  // namespace kiln
