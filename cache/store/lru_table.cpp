#include "cache/store/lru_table.hpp"

#include "core/base/sleep.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t unwritten_bytes = limits::blob_bytes + 64 * limits::mib;
constexpr auto unwritten_lifetime = 10min;
constexpr auto maintenance_period = 1s;
constexpr std::size_t most_unrecorded_uses = 65'536;
constexpr std::size_t evictions_per_batch = 4096;

/// Eviction goes a little further than it must, so that not every write needs one.
constexpr std::uint64_t low_water(std::uint64_t capacity) {
  return capacity - capacity / 64;
}

/// Pins leave room for the results that callers are waiting for.
constexpr std::uint64_t most_pinned(std::uint64_t capacity) {
  return capacity - capacity / 4;
}

/// RocksDB frees evicted bytes only when it compacts. Past this size a compaction is forced.
constexpr std::uint64_t most_on_disk(std::uint64_t capacity) {
  return capacity + capacity / 4 + limits::mib;
}

}  // namespace

LruTable::LruTable(DataDirectory directory, std::uint64_t capacity_bytes, const Report& report)
    : capacity_{capacity_bytes},
      database_{std::move(directory), capacity_bytes, report},
      unwritten_{unwritten_bytes, unwritten_lifetime} {
  recover();
  maintainer_ = std::jthread{[this](const std::stop_token& stop) { maintain(stop); }};
}

LruTable::~LruTable() {
  maintainer_ = {};
  const std::scoped_lock lock{write_mutex_};
  record_uses();
}

std::optional<std::string> LruTable::get(const std::string& key, Portion portion) {
  if (const auto value = unwritten_.find(key)) {
    return portion == Portion::whole ? **value : (*value)->substr(0, piece_bytes);
  }
  auto value = read_value(database_, key, portion);
  if (value) note_use(key);
  return value;
}

bool LruTable::contains(const std::string& key) {
  if (unwritten_.find(key)) return true;
  if (read_metadata(database_, key).size == 0) return false;
  note_use(key);
  return true;
}

void LruTable::put(std::vector<Entry> entries) {
  const std::scoped_lock lock{write_mutex_};
  const bool written = write(entries);
  for (Entry& entry : entries) {
    if (written) {
      unwritten_.erase(entry.key);
    } else {
      const std::size_t weight = charge_for(entry.key, entry.value.size());
      unwritten_.put(entry.key, std::make_shared<std::string>(std::move(entry.value)), weight);
    }
  }
}

void LruTable::erase(const std::string& key) {
  const std::scoped_lock lock{write_mutex_};
  unwritten_.erase(key);
  Transaction change{database_, totals_};
  change.erase(key);
  commit(change);
  ++other_losses_;
}

Result<void> LruTable::pin(std::string_view group, const std::vector<std::string>& keys) {
  const std::scoped_lock lock{write_mutex_};
  Transaction change{database_, totals_};
  for (const std::string& key : keys) {
    if (const auto value = unwritten_.find(key)) change.put(key, **value, ++clock_);
  }
  change.pin(group, keys, ++clock_);
  const std::uint64_t pinned = change.totals().pinned_bytes;
  if (pinned > totals_.pinned_bytes && pinned > most_pinned(capacity_)) {
    return Error{ErrorCode::too_large,
                 fmt::format("pins would hold {} bytes, and the limit is {}, three quarters of "
                             "--cache-size; unpin a set, or raise that",
                             pinned, most_pinned(capacity_))};
  }
  if (!commit(change)) {
    return Error{ErrorCode::busy, "the service's disk cannot be written at present"};
  }
  evict();
  return {};
}

bool LruTable::is_pinned(const std::string& key) {
  return read_metadata(database_, key).pins > 0;
}

LruTable::Usage LruTable::usage() const {
  const std::uint64_t disk_bytes = database_.disk_bytes();
  const std::scoped_lock lock{mutex_};
  return {published_totals_, evictions_, disk_bytes,
          is_open_ && database_.health() == Database::Health::healthy};
}

void LruTable::note_use(const std::string& key) {
  const std::scoped_lock lock{mutex_};
  if (unrecorded_uses_.size() < most_unrecorded_uses) unrecorded_uses_[key] = ++clock_;
}

void LruTable::recover() {
  {
    const std::scoped_lock lock{write_mutex_};
    is_open_ = false;
  }
  // This may take long, so writers are sent to memory instead of being kept waiting.
  const Database::Recovery recovery = database_.recover();
  ++other_losses_;
  auto totals = recovery == Database::Recovery::repaired ? std::nullopt : read_totals(database_);
  if (!totals && recovery != Database::Recovery::none) totals = recount(database_);
  if (!totals) return;

  const std::scoped_lock lock{write_mutex_};
  totals_ = *totals;
  oldest_tick_ = 0;
  {
    const std::scoped_lock published_lock{mutex_};
    published_totals_ = totals_;
    clock_ = std::max(clock_.load(), totals_.last_tick);
  }
  is_open_ = recovery != Database::Recovery::none;
  evict();  // The capacity may be smaller than in the last run.
}

void LruTable::maintain(const std::stop_token& stop) {
  std::uint64_t evictions_when_compacted = 0;
  while (sleep_unless_stopped(maintenance_period, stop)) {
    if (!is_open_ || database_.health() != Database::Health::healthy) recover();
    {
      const std::scoped_lock lock{write_mutex_};
      record_uses();
    }
    if (evictions_ != evictions_when_compacted &&
        database_.disk_bytes() > most_on_disk(capacity_)) {
      evictions_when_compacted = evictions_;
      database_.compact(stop);
    }
  }
}

bool LruTable::write(const std::vector<Entry>& entries) {
  std::uint64_t bytes = 0;
  for (const Entry& entry : entries) bytes += charge_for(entry.key, entry.value.size());
  if (totals_.pinned_bytes + bytes > low_water(capacity_)) return false;

  Transaction change{database_, totals_};
  for (const Entry& entry : entries) change.put(entry.key, entry.value, ++clock_);
  if (!commit(change)) return false;
  evict();
  return true;
}

bool LruTable::commit(Transaction& change) {
  if (!is_open_ || !change.commit()) return false;
  const std::scoped_lock lock{mutex_};
  published_totals_ = totals_;
  return true;
}

void LruTable::record_uses() {
  std::unordered_map<std::string, std::uint64_t> uses;
  {
    const std::scoped_lock lock{mutex_};
    uses.swap(unrecorded_uses_);
  }
  if (uses.empty() || !is_open_) return;
  Transaction change{database_, totals_};
  for (const auto& [key, tick] : uses) change.touch(key, tick);
  commit(change);
}

void LruTable::evict() {
  if (totals_.bytes <= capacity_) return;
  record_uses();
  while (totals_.bytes > low_water(capacity_)) {
    Transaction change{database_, totals_};
    std::size_t count = 0;
    scan_queue(database_, oldest_tick_, [&](std::uint64_t tick, const std::string& key) {
      change.erase(key);
      oldest_tick_ = tick;
      return ++count < evictions_per_batch && change.totals().bytes > low_water(capacity_);
    });
    if (change.totals().bytes == totals_.bytes || !commit(change)) return;
    evictions_ += count;
  }
}

}  // namespace kiln
