#include "service/kinds/compile/auditor.hpp"

#include <spdlog/spdlog.h>

#include "core/base/text.hpp"

namespace kiln {
namespace {

using namespace std::chrono_literals;

/// Each holds its job. More than a service has memory for headers.
constexpr std::size_t most_waiting = 256;
/// After so long without a job, first results are audited at nobody's cost.
constexpr auto quiet_time = 1s;
constexpr auto between_checks = 50ms;

}  // namespace

Auditor::Auditor(const JobQueue& queue, Toolkits& toolkits, Store& store, Fleet* fleet,
                 Activity& activity)
    : queue_{queue},
      toolkits_{toolkits},
      store_{store},
      fleet_{fleet},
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
    if (queue_.has_free_place()) {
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
  const Task& task = audit.task;
  const auto worker = toolkits_.template_of(task.toolkit);
  if (!worker || !store_.retirements().may_precompile(task.tenant, *audit.outcome.prefix)) {
    return true;
  }
  bool gave_way = false;
  const auto is_wanted = [&] {
    gave_way = gave_way || stop.stop_requested() || !queue_.has_free_place();
    return !gave_way;
  };
  JobEnding ending = worker->run(audit.job, audit.headers, is_wanted);
  auto* plain = std::get_if<worker::Reply>(&ending);
  if (gave_way) return false;
  if (!plain) throw Failure{std::get<JobDeath>(ending).error};

  if (differ(plain->output.outcome, audit.outcome)) heal(audit, std::move(plain->output));
  activity_.audit_finished();
  return true;
}

void Auditor::heal(const Audit& audit, JobOutput plain) {
  const Task& task = audit.task;
  store_.retirements().retire(task.tenant, *audit.outcome.prefix);
  plain.outcome.epoch = audit.outcome.epoch;
  plain.outcome.milliseconds = audit.outcome.milliseconds;
  const JobOutput stored = store_.put(task.tenant, task.key, std::move(plain));
  if (fleet_) fleet_->tier().publish(task.tenant, task.key, stored);

  spdlog::error(
      "an audit found that a precompiled header changed the result for {} of the tenant {}: all "
      "results from its prefix are dropped, and it will not be precompiled again",
      quote(task.label), quote(task.tenant.name));
  activity_.audit_difference();
}

}  // namespace kiln
