#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <span>

namespace kiln {

/// A count that any thread may raise or read.
class Counter {
 public:
  void add(std::uint64_t amount = 1) { value_.fetch_add(amount, std::memory_order_relaxed); }
  std::uint64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_ = 0;
};

inline std::uint64_t sum(std::span<const Counter> counters) {
  std::uint64_t total = 0;
  for (const Counter& counter : counters) total += counter.value();
  return total;
}

/// Counts things that come and go. Safe to share between threads.
class Gauge {
  struct Decrement {
    void operator()(Gauge* gauge) const { --gauge->count_; }
  };

 public:
  /// Counts as one until it is destroyed.
  using Ticket = std::unique_ptr<Gauge, Decrement>;

  Ticket add() {
    ++count_;
    return Ticket{this};
  }
  std::size_t value() const { return count_; }

 private:
  std::atomic<std::size_t> count_ = 0;
};

/// Counts durations, from a hit in memory to a job at its time limit. Safe to share between
/// threads.
struct Histogram {
  /// The most microseconds that each bucket takes. One more bucket has the rest.
  static constexpr std::array<std::int64_t, 16> bounds{
      25,      100,     250,     1'000,     2'500,     10'000,     25'000,     50'000,
      100'000, 250'000, 500'000, 1'000'000, 2'500'000, 10'000'000, 60'000'000, 300'000'000};

  void observe(std::chrono::microseconds duration) {
    buckets[std::ranges::lower_bound(bounds, duration.count()) - bounds.begin()].add();
    microseconds.add(duration.count());
  }

  std::uint64_t count() const { return sum(buckets); }

  std::array<Counter, bounds.size() + 1> buckets;
  Counter microseconds;
};

}  // namespace kiln
