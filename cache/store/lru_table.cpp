#include "cache/store/lru_table.hpp"

#include "core/base/text.hpp"

namespace kiln {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t refused_bytes = limits::blob_bytes + 64 * limits::mib;
constexpr auto refused_lifetime = 10min;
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

/// RocksDB drops evicted bytes as new ones push down. Past this size it is made to.
constexpr std::uint64_t most_on_disk(std::uint64_t capacity) {
  return capacity + capacity / 4 + limits::mib;
}

Error unwritable() {
  return {ErrorCode::busy, "the service's disk cannot be written at present"};
}

}  // namespace

LruTable::LruTable(DataDirectory directory, std::uint64_t capacity_bytes, const Report& report)
    : capacity_{capacity_bytes},
      database_{std::move(directory), capacity_bytes, report},
      refused_{refused_bytes, refused_lifetime} {
  recover();
  maintainer_ = std::thread{[this] { maintain(); }};
}

LruTable::~LruTable() {
  {
    const std::scoped_lock lock{mutex_};
    stopping_ = true;
  }
  wake_.notify_one();
  maintainer_.join();
  const std::scoped_lock lock{write_mutex_};
  record_uses();
}

std::optional<std::string> LruTable::get(const std::string& key) {
  if (const auto value = refused_.find(key)) return **value;
  auto value = read_value(database_, key);
  if (value) note_use(key);
  return value;
}

std::optional<std::string> LruTable::get_start(const std::string& key) {
  if (const auto value = refused_.find(key)) return (*value)->substr(0, 256 << 10);
  auto start = read_start_of_value(database_, key);
  if (start) note_use(key);
  return start;
}

bool LruTable::contains(const std::string& key) {
  if (refused_.find(key)) return true;
  if (read_use(database_, key).size == 0) return false;
  note_use(key);
  return true;
}

bool LruTable::put(std::vector<Entry> entries) {
  const std::scoped_lock lock{write_mutex_};
  const bool written = write(entries);
  for (Entry& entry : entries) {
    if (written) {
      refused_.erase(entry.key);
    } else {
      const std::size_t weight = charge_for(entry.key, entry.value.size());
      refused_.put(entry.key, std::make_shared<std::string>(std::move(entry.value)), weight);
    }
  }
  return written;
}

void LruTable::erase(const std::string& key) {
  const std::scoped_lock lock{write_mutex_};
  refused_.erase(key);
  Ledger ledger{database_, totals_};
  ledger.erase(key);
  commit(ledger);
  ++other_losses_;
}

Result<void> LruTable::pin(std::string_view group, const std::vector<std::string>& keys) {
  const std::scoped_lock lock{write_mutex_};
  Ledger ledger{database_, totals_};
  for (const std::string& key : keys) {
    if (const auto value = refused_.find(key)) ledger.put(key, **value, ++clock_);
  }
  ledger.pin(group, keys, ++clock_);
  const std::uint64_t pinned = ledger.totals().pinned_bytes;
  if (pinned > totals_.pinned_bytes && pinned > most_pinned(capacity_)) {
    return Error{
        ErrorCode::too_large,
        fmt::format("pins would hold {} bytes, and the limit is {}, three quarters of --cache-size",
                    pinned, most_pinned(capacity_))};
  }
  if (!commit(ledger)) return unwritable();
  evict();
  return {};
}

bool LruTable::is_pinned(const std::string& key) {
  return read_use(database_, key).pins > 0;
}

LruTable::Usage LruTable::usage() const {
  const std::uint64_t disk_bytes = database_.disk_bytes();
  const std::scoped_lock lock{mutex_};
  return {published_totals_, evictions_, disk_bytes,
          books_open_ && database_.health() == Database::Health::sound};
}

void LruTable::note_use(const std::string& key) {
  const std::scoped_lock lock{mutex_};
  if (unrecorded_uses_.size() < most_unrecorded_uses) unrecorded_uses_[key] = ++clock_;
}

void LruTable::recover() {
  {
    const std::scoped_lock lock{write_mutex_};
    books_open_ = false;
  }
  // This may take long, so writers are sent to memory instead of being kept waiting.
  const Database::Recovery recovery = database_.recover();
  ++other_losses_;
  auto totals = recovery == Database::Recovery::repaired ? std::nullopt : read_totals(database_);
  if (!totals && recovery != Database::Recovery::none) totals = recount(database_);
  if (!totals) return;

  const std::scoped_lock lock{write_mutex_};
  totals_ = *totals;
  oldest_stamp_ = 0;
  {
    const std::scoped_lock published_lock{mutex_};
    published_totals_ = totals_;
    clock_ = std::max(clock_.load(), totals_.last_stamp);
  }
  books_open_ = recovery != Database::Recovery::none;
  evict();  // The capacity may be smaller than in the last run.
}

void LruTable::maintain() {
  const auto rest = [this] {
    std::unique_lock lock{mutex_};
    return !wake_.wait_for(lock, maintenance_period, [this] { return stopping_.load(); });
  };
  std::uint64_t evictions_when_compacted = 0;
  while (rest()) {
    if (!books_open_ || database_.health() != Database::Health::sound) recover();
    {
      const std::scoped_lock lock{write_mutex_};
      record_uses();
    }
    if (evictions_ != evictions_when_compacted &&
        database_.disk_bytes() > most_on_disk(capacity_)) {
      evictions_when_compacted = evictions_;
      database_.compact(stopping_);
    }
  }
}

bool LruTable::write(const std::vector<Entry>& entries) {
  std::uint64_t bytes = 0;
  for (const Entry& entry : entries) bytes += charge_for(entry.key, entry.value.size());
  if (totals_.pinned_bytes + bytes > low_water(capacity_)) return false;

  Ledger ledger{database_, totals_};
  for (const Entry& entry : entries) ledger.put(entry.key, entry.value, ++clock_);
  if (!commit(ledger)) return false;
  evict();
  return true;
}

bool LruTable::commit(Ledger& ledger) {
  if (!books_open_ || !ledger.commit()) return false;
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
  if (uses.empty() || !books_open_) return;
  Ledger ledger{database_, totals_};
  for (const auto& [key, stamp] : uses) ledger.restamp(key, stamp);
  commit(ledger);
}

void LruTable::evict() {
  if (totals_.bytes <= capacity_) return;
  record_uses();
  while (totals_.bytes > low_water(capacity_)) {
    Ledger ledger{database_, totals_};
    std::size_t count = 0;
    scan_queue(database_, oldest_stamp_, [&](std::uint64_t stamp, const std::string& key) {
      ledger.erase(key);
      oldest_stamp_ = stamp;
      return ++count < evictions_per_batch && ledger.totals().bytes > low_water(capacity_);
    });
    if (ledger.totals().bytes == totals_.bytes || !commit(ledger)) return;
    evictions_ += count;
  }
}

}  // namespace kiln
