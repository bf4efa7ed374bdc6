#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>

namespace kiln {

/// A count that any thread may raise or read.
class Counter {
 public:
  void add(std::uint64_t amount = 1) { value_.fetch_add(amount, std::memory_order_relaxed); }
  std::uint64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_ = 0;
};

/// Durations, from a hit in memory to a job at its time limit. Safe to share between threads.
struct Histogram {
  /// The most microseconds that each bucket takes. One more bucket has the rest.
  static constexpr std::array<std::int64_t, 16> bounds{
      25,      100,     250,     1'000,     2'500,     10'000,     25'000,     50'000,
      100'000, 250'000, 500'000, 1'000'000, 2'500'000, 10'000'000, 60'000'000, 300'000'000};

  void observe(std::chrono::microseconds duration) {
    buckets[std::ranges::lower_bound(bounds, duration.count()) - bounds.begin()].add();
    microseconds.add(duration.count());
  }

  std::uint64_t count() const {
    std::uint64_t total = 0;
    for (const Counter& bucket : buckets) total += bucket.value();
    return total;
  }

  std::array<Counter, bounds.size() + 1> buckets;
  Counter microseconds;
};

}  // namespace kiln
