#include "service/schedule/job_queue.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace kiln {

JobQueue::JobQueue(unsigned places, std::size_t queue_length)
    : places_{places}, queue_length_{queue_length} {
  while (threads_.size() < places) threads_.emplace_back([this] { work(); });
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
  Lane& lane = lanes_[tenant];
  const std::size_t free_places = places_ - load_.running;
  if (lane.waiting.size() >= queue_length_ + free_places) return false;
  lane.waiting.push_back(std::move(job));
  ++load_.queued;
  changed_.notify_one();
  return true;
}

Load JobQueue::load() const {
  const std::scoped_lock lock{mutex_};
  return load_;
}

bool JobQueue::has_free_place() const {
  const Load now = load();
  return now.running + now.queued < places_;
}

void JobQueue::work() {
  std::unique_lock lock{mutex_};
  while (true) {
    changed_.wait(lock, [&] { return is_closing_ || load_.queued > 0; });
    if (is_closing_) return;
    Lane& lane = next_lane();
    Job job = std::move(lane.waiting.front());
    lane.waiting.pop_front();
    lane.last_turn = ++turns_;
    --load_.queued;
    ++load_.running;
    ++lane.running;

    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
    --load_.running;
    --lane.running;
  }
}

JobQueue::Lane& JobQueue::next_lane() {
  const auto rank = [](const auto& entry) {
    const Lane& lane = entry.second;
    return std::tuple{lane.waiting.empty(), lane.running, lane.last_turn};
  };
  return std::ranges::min_element(lanes_, {}, rank)->second;
}

}  // namespace kiln
