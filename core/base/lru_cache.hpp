#pragma once

#include <chrono>
#include <cstddef>
#include <list>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>

namespace kiln {

/// A map of bounded weight that drops what was used least recently, and what has grown too old.
/// Safe to share between threads. Values are copied out, so large ones go behind a `shared_ptr`.
template <class Key, class Value>
class LruCache {
 public:
  using Clock = std::chrono::steady_clock;

  explicit LruCache(std::size_t capacity, Clock::duration lifetime = Clock::duration::max())
      : capacity_{capacity}, lifetime_{lifetime} {}

  std::optional<Value> find(const Key& key) {
    const std::scoped_lock lock{mutex_};
    const auto found = index_.find(key);
    if (found == index_.end()) return std::nullopt;
    if (is_too_old(*found->second)) {
      drop(found->second);
      return std::nullopt;
    }
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->value;
  }

  /// A value heavier than the whole cache is not kept.
  void put(const Key& key, Value value, std::size_t weight = 1) {
    const std::scoped_lock lock{mutex_};
    if (const auto old = index_.find(key); old != index_.end()) drop(old->second);
    if (weight > capacity_) return;
    while (!entries_.empty() && (weight_ + weight > capacity_ || is_too_old(entries_.back()))) {
      drop(std::prev(entries_.end()));
    }
    entries_.push_front({key, std::move(value), weight, Clock::now()});
    index_.emplace(key, entries_.begin());
    weight_ += weight;
  }

  void erase(const Key& key) {
    const std::scoped_lock lock{mutex_};
    if (const auto found = index_.find(key); found != index_.end()) drop(found->second);
  }

  std::size_t room() {
    const std::scoped_lock lock{mutex_};
    return capacity_ - weight_;
  }

 private:
  struct Entry {
    Key key;
    Value value;
    std::size_t weight;
    Clock::time_point stored;
  };
  using Position = std::list<Entry>::iterator;

  bool is_too_old(const Entry& entry) const { return Clock::now() - entry.stored > lifetime_; }

  void drop(Position entry) {
    weight_ -= entry->weight;
    index_.erase(entry->key);
    entries_.erase(entry);
  }

  const std::size_t capacity_;
  const Clock::duration lifetime_;
  std::mutex mutex_;
  std::list<Entry> entries_;  // Most recently used first.
  std::unordered_map<Key, Position> index_;
  std::size_t weight_ = 0;
};

}  // namespace kiln
