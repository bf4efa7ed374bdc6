#include "service/metrics/activity.hpp"

namespace kiln {
namespace {

constexpr std::size_t samples_kept = 360;
constexpr std::size_t jobs_kept = 50;
constexpr std::size_t label_bytes = 256;
constexpr std::size_t kernel_name_bytes = 1024;
constexpr std::size_t log_bytes = 16 << 10;

/// Cuts between two UTF-8 characters.
void shorten(std::string& text, std::size_t size) {
  if (text.size() <= size) return;
  const auto continues_character = [](unsigned char byte) { return (byte & 0xC0U) == 0x80; };
  for (int step = 0; step < 3 && continues_character(text[size]); ++step) --size;
  text = text.substr(0, size) + "...";
}

void shorten_texts(FinishedJob& job) {
  shorten(job.label, label_bytes);
  shorten(job.cause.caller.user_agent, label_bytes);
  for (std::string& change : job.changes.first) shorten(change, label_bytes);
  for (std::string& kernel : job.subject.kernels.first) shorten(kernel, kernel_name_bytes);
  shorten(job.log, log_bytes);
}

}  // namespace

Activity::TenantCounts& Activity::counts_of(const Tenant& tenant) {
  {
    const std::shared_lock lock{tenants_mutex_};
    if (const auto found = tenants_.find(tenant); found != tenants_.end()) return found->second;
  }
  const std::scoped_lock lock{tenants_mutex_};
  return tenants_[tenant];
}

Activity::CountsByTenant Activity::counts_by_tenant() const {
  const std::shared_lock lock{tenants_mutex_};
  CountsByTenant all;
  for (const auto& [tenant, counts] : tenants_) all.emplace(tenant, &counts);
  return all;
}

void Activity::hit(const Tenant& tenant, Tier tier, std::chrono::milliseconds saved) {
  counts_.hits.at(static_cast<std::size_t>(tier)).add();
  counts_.saved_milliseconds.add(saved.count());
  TenantCounts& own = counts_of(tenant);
  own.hits.add();
  own.saved_milliseconds.add(saved.count());
}

void Activity::miss(const Tenant& tenant, MissReason reason) {
  counts_.misses.at(static_cast<std::size_t>(reason)).add();
  counts_of(tenant).misses.add();
}

void Activity::job_finished(FinishedJob job) {
  const auto kind = job.kind->index();
  counts_.job_times.at(kind).observe(job.ran);
  counts_.queue_times.observe(job.queued);
  if (job.error) counts_.failed_jobs.at(kind).add();
  TenantCounts& own = counts_of(job.tenant);
  own.jobs.add();
  if (job.error) own.failed_jobs.add();

  shorten_texts(job);
  const std::scoped_lock lock{mutex_};
  auto& jobs = recent_jobs_[job.tenant];
  jobs.push_front({Clock::now(), std::move(job)});
  if (jobs.size() > jobs_kept) jobs.pop_back();
}

void Activity::sample() {
  const std::scoped_lock lock{mutex_};
  history_.push_back(totals());
  if (history_.size() > samples_kept) history_.pop_front();
}

Activity::Totals Activity::totals() const {
  return {Clock::now(), sum(counts_.hits), sum(counts_.misses), counts_.saved_milliseconds.value()};
}

std::vector<Activity::Totals> Activity::history() const {
  const std::scoped_lock lock{mutex_};
  std::vector<Totals> history{history_.begin(), history_.end()};
  history.push_back(totals());
  return history;
}

std::vector<Activity::RecentJob> Activity::recent_jobs(const Tenant& tenant) const {
  const std::scoped_lock lock{mutex_};
  const auto found = recent_jobs_.find(tenant);
  if (found == recent_jobs_.end()) return {};
  return {found->second.begin(), found->second.end()};
}

}  // namespace kiln
