#pragma once

#include <atomic>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "cache/store/lru_format.hpp"
#include "core/base/lru_cache.hpp"

namespace kiln {

/// A map on disk of bounded size, which evicts what was used least recently. The order of use is on
/// disk too, so neither memory nor the time to start grows with the entries. Safe to share between
/// threads.
///
/// No key may be the start of another, and no value may be empty.
class LruTable {
 public:
  struct Entry {
    std::string key;
    std::string value;
  };

  struct Usage {
    Totals totals;
    std::uint64_t evictions = 0;
    std::uint64_t disk_bytes = 0;
    bool writable = false;
  };

  LruTable(DataDirectory directory, std::uint64_t capacity_bytes, const Report& report);
  ~LruTable();

  // These two count as a use, and never wait for a writer.
  std::optional<std::string> get(const std::string& key, Portion portion = Portion::whole);
  bool contains(const std::string& key);
  /// The bytes of the value on disk, or 0.
  std::uint64_t size_of(const std::string& key) { return read_metadata(database_, key).size; }

  /// Visits the keys on disk that start with `prefix`. `visit` may change the table.
  void for_each(std::string_view prefix, const std::function<void(const std::string&)>& visit) {
    scan_keys(database_, prefix, visit);
  }

  /// Atomic.
  void put(std::vector<Entry> entries);
  void erase(const std::string& key);

  /// Keeps these keys from eviction, in place of the group's previous keys.
  Result<void> pin(std::string_view group, const std::vector<std::string>& keys);
  bool is_pinned(const std::string& key);

  Usage usage() const;
  /// Changes whenever an entry may have been lost.
  std::uint64_t generation() const { return evictions_ + other_losses_; }

 private:
  void note_use(const std::string& key);
  void recover();
  void maintain(const std::stop_token& stop);
  // These need `write_mutex_`.
  bool write(const std::vector<Entry>& entries);
  bool commit(Transaction& change);
  void record_uses();
  void evict();

  const std::uint64_t capacity_;
  Database database_;
  // Entries that the disk refused. Needed so that a result can be fetched while the disk is full.
  LruCache<std::string, std::shared_ptr<const std::string>> unwritten_;
  std::atomic<std::uint64_t> clock_ = 0;
  std::atomic<std::uint64_t> evictions_ = 0;
  std::atomic<std::uint64_t> other_losses_ = 0;

  std::mutex write_mutex_;
  Totals totals_;
  std::uint64_t oldest_tick_ = 0;  // Saves stepping over the tombstones of earlier evictions.
  std::atomic<bool> is_open_ = false;

  mutable std::mutex mutex_;  // Never held across the disk.
  Totals published_totals_;
  std::unordered_map<std::string, std::uint64_t> unrecorded_uses_;
  std::jthread maintainer_;
};

}  // namespace kiln
