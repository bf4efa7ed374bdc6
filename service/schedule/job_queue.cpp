#include "service/schedule/job_queue.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace kiln {

JobQueue::JobQueue(unsigned slots, std::size_t queue_length)
    : slots_{slots}, queue_length_{queue_length} {
  while (threads_.size() < slots) threads_.emplace_back([this] { work(); });
}

JobQueue::~JobQueue() {
  close();
}

void JobQueue::close() {
  {
    const std::scoped_lock lock{mutex_};
    is_closing_ = true;
  }
  changed_.notify_all();
  threads_.clear();
}

bool JobQueue::submit(const Tenant& tenant, Job job) {
  const std::scoped_lock lock{mutex_};
  TenantQueue& queue = tenants_[tenant];
  const std::size_t free_slots = slots_ - load_.running;
  if (queue.waiting.size() >= queue_length_ + free_slots) return false;
  queue.waiting.push_back(std::move(job));
  ++load_.queued;
  changed_.notify_one();
  return true;
}

void JobQueue::submit_when_idle(Job job) {
  const std::scoped_lock lock{mutex_};
  when_idle_.push_back(std::move(job));
  changed_.notify_one();
}

bool JobQueue::is_crowded() const {
  const Load now = load();
  return now.running + now.queued > slots_;
}

Load JobQueue::load() const {
  const std::scoped_lock lock{mutex_};
  return {load_.running + running_when_idle_, load_.queued};
}

bool JobQueue::has_free_slot() const {
  const Load now = load();
  return now.running + now.queued < slots_;
}

void JobQueue::work() {
  std::unique_lock lock{mutex_};
  while (true) {
    changed_.wait(lock, [&] { return is_closing_ || load_.queued > 0 || !when_idle_.empty(); });
    if (is_closing_) return;
    if (load_.queued == 0) {
      run_when_idle(lock);
      continue;
    }
    TenantQueue& queue = next_tenant();
    Job job = std::move(queue.waiting.front());
    queue.waiting.pop_front();
    queue.last_turn = ++turns_;
    --load_.queued;
    ++load_.running;
    ++queue.running;

    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
    --load_.running;
    --queue.running;
  }
}

void JobQueue::run_when_idle(std::unique_lock<std::mutex>& lock) {
  Job job = std::move(when_idle_.front());
  when_idle_.pop_front();
  ++running_when_idle_;
  lock.unlock();
  std::exchange(job, nullptr)();
  lock.lock();
  --running_when_idle_;
}

JobQueue::TenantQueue& JobQueue::next_tenant() {
  const auto rank = [](const auto& entry) {
    const TenantQueue& queue = entry.second;
    return std::tuple{queue.waiting.empty(), queue.running, queue.last_turn};
  };
  return std::ranges::min_element(tenants_, {}, rank)->second;
}

}  // namespace kiln
