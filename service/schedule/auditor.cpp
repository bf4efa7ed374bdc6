#include "service/schedule/auditor.hpp"

#include <spdlog/spdlog.h>

#include "core/base/text.hpp"
#include "service/kinds/forked_runner.hpp"

namespace kiln {
namespace {

using namespace std::chrono_literals;

/// Bounds the memory of waiting audits. A service holds far fewer precompiled headers than this.
constexpr std::size_t most_waiting = 256;
/// After so long without a job, first uses are audited whatever the budget says.
constexpr auto quiet_time = 1s;
constexpr auto between_checks = 50ms;

}  // namespace

Auditor::Auditor(const JobQueue& queue, Toolkits& toolkits, Tiers& tiers, Activity& activity)
    : queue_{queue},
      toolkits_{toolkits},
      tiers_{tiers},
      activity_{activity},
      thread_{[this](const std::stop_token& stop) { work(stop); }} {}

void Auditor::job_finished(Clock::duration time, std::optional<Audit> audit) {
  const std::scoped_lock lock{mutex_};
  budget_.count_job(time);
  last_job_ = Clock::now();
  if (audit && audit->is_first_use) {
    if (first_uses_.size() == most_waiting) first_uses_.pop_front();
    first_uses_.push_back(*std::move(audit));
  } else if (audit && budget_.allows_sample()) {
    sample_ = std::move(audit);
  }
  has_work_.notify_one();
}

void Auditor::work(const std::stop_token& stop) {
  while (auto audit = next(stop)) {
    const auto started = Clock::now();
    bool has_ended = true;
    try {
      has_ended = run(*audit, stop);
    } catch (const std::exception& error) {
      spdlog::warn("an audit failed: {}", quote(error.what()));
    }
    const auto time = Clock::now() - started;
    activity_.audit_ran(std::chrono::duration_cast<std::chrono::microseconds>(time));

    const std::scoped_lock lock{mutex_};
    if (!is_quiet() || last_job_ + quiet_time > started) budget_.count_audit(time);
    if (!has_ended && audit->is_first_use) first_uses_.push_front(*std::move(audit));
  }
}

std::optional<Auditor::Audit> Auditor::next(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  while (has_work_.wait(lock, stop, [&] { return sample_ || !first_uses_.empty(); }) &&
         !stop.stop_requested()) {
    if (!budget_.allows_sample()) sample_.reset();
    if (queue_.has_free_slot()) {
      if (first_uses_.empty()) {
        if (sample_) return std::exchange(sample_, std::nullopt);
      } else if (budget_.allows_first() || is_quiet()) {
        Audit audit = std::move(first_uses_.front());
        first_uses_.pop_front();
        return audit;
      }
    }
    has_work_.wait_for(lock, stop, between_checks, [] { return false; });
  }
  return std::nullopt;
}

bool Auditor::is_quiet() const {
  return queue_.load().running == 0 && Clock::now() - last_job_ >= quiet_time;
}

bool Auditor::run(const Audit& audit, const std::stop_token& stop) {
  const Task& task = *audit.task;
  const auto server = toolkits_.fork_server_of(task.toolkit);
  if (!server || !tiers_.store().retirements().may_precompile(task.tenant, *audit.outcome.prefix)) {
    return true;
  }
  bool gave_way = false;
  const auto is_wanted = [&] {
    gave_way = gave_way || stop.stop_requested() || !queue_.has_free_slot();
    return !gave_way;
  };
  JobEnding ending = server->run(audit.job, blob_source(task), is_wanted);
  auto* plain = std::get_if<worker::JobReply>(&ending);
  if (gave_way) return false;
  if (!plain) throw Failure{std::get<JobDeath>(ending).error};

  if (differ(plain->output.outcome, audit.outcome)) replace_result(audit, std::move(plain->output));
  activity_.count("audits");
  return true;
}

void Auditor::replace_result(const Audit& audit, JobOutput plain) {
  const Task& task = *audit.task;
  tiers_.store().retirements().retire(task.tenant, *audit.outcome.prefix);
  plain.outcome.epoch = audit.outcome.epoch;
  plain.outcome.milliseconds = audit.outcome.milliseconds;
  tiers_.put(task, std::move(plain));

  spdlog::error(
      "an audit found that a precompiled header changed the result for {} of the tenant {}: all "
      "results from its prefix are dropped, and it will not be precompiled again",
      quote(task.label), quote(task.tenant.name));
  activity_.count("audit_differences");
}

}  // namespace kiln
