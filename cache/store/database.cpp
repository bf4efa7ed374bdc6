#include "cache/store/database.hpp"

#include <rocksdb/db.h>

#include <mutex>
#include <thread>

#include "core/base/text.hpp"

namespace kiln {
namespace {

/// Whether the files are at fault, and not the disk or the process's limits.
bool means_damage(const rocksdb::Status& status) {
  return !status.IsIOError() || status.IsPathNotFound();
}

}  // namespace

Database::Database(DataDirectory directory, std::uint64_t capacity_bytes, Report report)
    : directory_{std::move(directory)},
      report_{std::move(report)},
      options_{std::make_unique<rocksdb::Options>(database_options(
          capacity_bytes, [this](const rocksdb::Status& status) { check(status); }))} {
  if (directory_.manifest_changed_since_close()) {
    degrade(Health::damaged, "its manifest is not as the last run left it");
  }
}

Database::~Database() {
  // Flushed, because damage to a table is noticed, while a shortened log looks like a crash.
  const bool flushed = health_ == Health::healthy && db_ && db_->Flush({}).ok();
  db_.reset();
  if (flushed) directory_.mark_closed();
}

std::optional<std::string> Database::get(std::string_view key) {
  const auto db = current();
  if (!db) return std::nullopt;
  std::string value;
  const rocksdb::Status status = db->Get({}, key, &value);
  if (status.IsNotFound() || !check(status)) return std::nullopt;
  return value;
}

void Database::scan(std::string_view prefix, std::string_view from, const Visitor& visit) {
  const auto db = current();
  if (!db) return;
  rocksdb::ReadOptions options;
  options.fill_cache = false;
  const std::unique_ptr<rocksdb::Iterator> entry{db->NewIterator(options)};
  for (entry->Seek(std::string{prefix}.append(from));
       entry->Valid() && entry->key().starts_with(prefix); entry->Next()) {
    if (!visit(entry->key().ToStringView(), entry->value().ToStringView())) break;
  }
  check(entry->status());
}

bool Database::write(rocksdb::WriteBatch& batch) {
  const auto db = current();
  return db && health_ == Health::healthy && check(db->Write({}, &batch));
}

void Database::compact(const std::stop_token& stop) {
  std::atomic<bool> cancelled = false;
  const std::stop_callback cancel{stop, [&] { cancelled = true; }};
  rocksdb::CompactRangeOptions options;
  options.canceled = &cancelled;
  // A failure reaches the listener.
  if (const auto db = current()) db->CompactRange(options, nullptr, nullptr).PermitUncheckedError();
}

Database::Recovery Database::recover() {
  // With less room than a flush takes, the next fault would come at once.
  auto ready = directory_.try_writing(2 * options_->write_buffer_size);
  if (ready) ready = directory_.mark_in_use();
  if (!ready) {
    degrade(Health::unwritable, ready.error().message);
    open_for_reading();
    return Recovery::none;
  }

  replace(nullptr);
  const Health before = health_;
  if (before != Health::damaged && open().ok()) {
    if (before == Health::unwritable) report_("the store can be written again");
    return Recovery::reopened;
  }
  if (health_ == Health::damaged && repair()) return Recovery::repaired;
  open_for_reading();
  return Recovery::none;
}

std::shared_ptr<rocksdb::DB> Database::current() const {
  // A damaged database may list entries that it cannot read.
  if (health_ == Health::damaged) return nullptr;
  const std::shared_lock lock{mutex_};
  return db_;
}

void Database::replace(std::unique_ptr<rocksdb::DB> next) {
  std::shared_ptr<rocksdb::DB> previous = std::move(next);
  {
    const std::scoped_lock lock{mutex_};
    db_.swap(previous);
  }
  // Waits for readers: the old database must close its files before they are reopened or repaired.
  while (previous.use_count() > 1) std::this_thread::sleep_for(std::chrono::milliseconds{1});
}

bool Database::check(const rocksdb::Status& status) {
  if (status.ok()) return true;
  degrade(means_damage(status) ? Health::damaged : Health::unwritable, status.ToString());
  return false;
}

void Database::degrade(Health health, std::string_view cause) {
  Health before = health_;
  while (before < health && !health_.compare_exchange_weak(before, health)) {
  }
  if (before >= health) return;
  const char* state = health == Health::damaged
                          ? "is damaged and will be repaired"
                          : "cannot be written, so new results stay in memory until it can";
  const char* advice =
      health == Health::damaged ? "" : "; check its disk's free space and its permissions";
  report_(fmt::format("the store in {} {}: {}{}", quote(directory_.path().string()), state,
                      printable(cause), advice));
}

rocksdb::Status Database::open() {
  // Tables without a manifest are to be repaired, not replaced.
  options_->create_if_missing = !directory_.holds_data();
  std::unique_ptr<rocksdb::DB> db;
  rocksdb::Status status = rocksdb::DB::Open(*options_, directory_.database(), &db);
  if (check(status)) {
    replace(std::move(db));
    health_ = Health::healthy;
  }
  return status;
}

void Database::open_for_reading() {
  if (health_ == Health::damaged || current()) return;
  std::unique_ptr<rocksdb::DB> db;
  if (rocksdb::DB::OpenForReadOnly(*options_, directory_.database(), &db).ok()) {
    replace(std::move(db));
  }
}

bool Database::repair() {
  const std::string aside = quote(directory_.damaged().string());
  // This reads every table, and moves bad tables, the logs and the old manifest to lost/.
  rocksdb::Status status = rocksdb::RepairDB(directory_.database(), *options_);
  if (status.ok()) status = open();
  if (status.ok()) {
    directory_.set_aside(directory_.database() / "lost");
    report_(fmt::format("the store was repaired; the files that were set aside are in {}", aside));
    return true;
  }
  if (!means_damage(status)) return false;
  if (directory_.set_aside(directory_.database())) {
    report_(
        fmt::format("the store was beyond repair and starts empty; it was set aside in {}", aside));
  }
  return open().ok();
}

}  // namespace kiln
