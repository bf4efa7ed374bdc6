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

Load JobQueue::load() const {
  const std::scoped_lock lock{mutex_};
  return load_;
}

bool JobQueue::has_free_slot() const {
  const Load now = load();
  return now.running + now.queued < slots_;
}

void JobQueue::work() {
  std::unique_lock lock{mutex_};
  while (true) {
    changed_.wait(lock, [&] { return is_closing_ || load_.queued > 0; });
    if (is_closing_) return;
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

JobQueue::TenantQueue& JobQueue::next_tenant() {
  const auto rank = [](const auto& entry) {
    const TenantQueue& queue = entry.second;
    return std::tuple{queue.waiting.empty(), queue.running, queue.last_turn};
  };
  return std::ranges::min_element(tenants_, {}, rank)->second;
}

}  // namespace kiln
