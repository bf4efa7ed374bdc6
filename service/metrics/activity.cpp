#include "service/metrics/activity.hpp"

namespace kiln {
namespace {

constexpr std::size_t samples_kept = 360;
constexpr std::size_t jobs_kept = 50;
constexpr std::size_t label_bytes = 256;
constexpr std::size_t log_bytes = 16 << 10;

/// Cuts between two UTF-8 characters.
void shorten(std::string& text, std::size_t size) {
  if (text.size() <= size) return;
  const auto continues_character = [](unsigned char byte) { return (byte & 0xC0U) == 0x80; };
  for (int step = 0; step < 3 && continues_character(text[size]); ++step) --size;
  text = text.substr(0, size) + "...";
}

}  // namespace

void Activity::hit(Tier tier, std::chrono::milliseconds saved) {
  counts_.hits.at(static_cast<std::size_t>(tier)).add();
  counts_.saved_milliseconds.add(saved.count());
}

void Activity::miss(MissReason reason) {
  counts_.misses.at(static_cast<std::size_t>(reason)).add();
}

void Activity::job_finished(FinishedJob job) {
  const auto kind = job.kind->index();
  counts_.job_times.at(kind).observe(job.ran);
  counts_.queue_times.observe(job.queued);
  if (job.error) counts_.failed_jobs.at(kind).add();

  shorten(job.label, label_bytes);
  shorten(job.log, log_bytes);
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
