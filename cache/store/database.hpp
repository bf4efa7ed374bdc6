#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <shared_mutex>
#include <stop_token>
#include <string>
#include <string_view>

#include "cache/store/data_directory.hpp"
#include "cache/store/report.hpp"

namespace rocksdb {
class DB;
struct Options;
class Status;
class WriteBatch;
}  // namespace rocksdb

namespace kiln {

/// Tuned for a store of this size. `failed` is called on errors in flushes and compactions.
rocksdb::Options database_options(std::uint64_t capacity_bytes,
                                  std::function<void(const rocksdb::Status&)> failed);

/// RocksDB on a disk that may fail. A fault makes reads come back empty or writes return false,
/// until `recover` succeeds. Safe to share between threads, but `recover` and `compact`
/// are for one thread at a time.
class Database {
 public:
  enum class Health : std::uint8_t { healthy, unwritable, damaged };  ///< From best to worst.
  enum class Recovery : std::uint8_t {
    none,      ///< Still not writable.
    reopened,  ///< Writable. The last batch that was refused may be there after all.
    repaired,  ///< Writable. Any key may be gone, or back at an earlier value.
  };
  /// Returns whether to go on. It may use the database.
  using Visitor = std::function<bool(std::string_view key, std::string_view value)>;

  /// Starts out closed: the first `recover` opens it.
  Database(DataDirectory directory, std::uint64_t capacity_bytes, Report report);
  ~Database();

  std::optional<std::string> get(std::string_view key);
  /// Visits the keys that start with `prefix`, from `prefix + from` on, as of one moment.
  void scan(std::string_view prefix, std::string_view from, const Visitor& visit);
  /// Once this returns true, the batch outlives the process.
  bool write(rocksdb::WriteBatch& batch);

  Health health() const { return health_; }
  Recovery recover();

  std::uint64_t disk_bytes() const { return directory_.database_bytes(); }
  /// Rewrites the files without what was erased. Gives up when stopped.
  void compact(const std::stop_token& stop);

 private:
  std::shared_ptr<rocksdb::DB> current() const;
  void replace(std::unique_ptr<rocksdb::DB> next);
  bool check(const rocksdb::Status& status);
  void degrade(Health health, std::string_view cause);
  rocksdb::Status open();
  void open_for_reading();
  bool repair();

  const DataDirectory directory_;
  const Report report_;
  const std::unique_ptr<rocksdb::Options> options_;
  std::atomic<Health> health_ = Health::healthy;

  mutable std::shared_mutex mutex_;  // Guards the pointer only.
  std::shared_ptr<rocksdb::DB> db_;
};

}  // namespace kiln
