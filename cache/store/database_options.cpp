#include <rocksdb/cache.h>
#include <rocksdb/env.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/listener.h>
#include <rocksdb/options.h>
#include <rocksdb/table.h>

#include <algorithm>

#include "cache/store/database.hpp"
#include "core/base/limits.hpp"

namespace kiln {
namespace {

constexpr std::uint64_t kib = 1024;
using limits::mib;

/// RocksDB's own log would grow outside the capacity.
class NoLog : public rocksdb::Logger {
 public:
  void Logv(const char*, va_list) override {}
  void Logv(rocksdb::InfoLogLevel, const char*, va_list) override {}
};

class FailureListener : public rocksdb::EventListener {
 public:
  explicit FailureListener(std::function<void(const rocksdb::Status&)> failed)
      : failed_{std::move(failed)} {}

  void OnBackgroundError(rocksdb::BackgroundErrorReason, rocksdb::Status* status) override {
    failed_(*status);
  }
  // RocksDB resumes after some errors only. Opening it again works after all of them.
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason, rocksdb::Status,
                            bool* auto_recovery) override {
    *auto_recovery = false;
  }

 private:
  std::function<void(const rocksdb::Status&)> failed_;
};

/// Indexes and filters live in the block cache, in pieces, so memory does not grow with the
/// entries.
rocksdb::BlockBasedTableOptions table_options(std::uint64_t capacity_bytes) {
  rocksdb::BlockBasedTableOptions table;
  table.format_version = 6;  // Fixed, so that a newer RocksDB writes what an older one reads.
  // A cache larger than the store would only fill up with blocks of deleted files.
  table.block_cache =
      rocksdb::NewLRUCache(std::clamp(capacity_bytes / 2, mib, 32 * mib), /*num_shard_bits=*/3);
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  table.partition_filters = true;
  table.cache_index_and_filter_blocks = true;
  return table;
}

}  // namespace

rocksdb::Options database_options(std::uint64_t capacity_bytes,
                                  std::function<void(const rocksdb::Status&)> failed) {
  rocksdb::Options options;
  options.info_log = std::make_shared<NoLog>();
  options.listeners.push_back(std::make_shared<FailureListener>(std::move(failed)));
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table_options(capacity_bytes)));
  options.compression = rocksdb::kNoCompression;  // Values arrive compressed.
  options.db_host_id.clear();  // A store that is passed on does not name its first machine.
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.max_open_files = 256;
  options.max_file_opening_threads = 1;
  // A torn last write is a crash. Any other fault in the log is damage, which has to be reported.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;

  // Whatever takes room beside the live bytes is a small share of the capacity.
  options.write_buffer_size = std::clamp(capacity_bytes / 64, 64 * kib, 8 * mib);
  options.target_file_size_base = std::clamp(capacity_bytes / 64, 64 * kib, 64 * mib);
  options.max_bytes_for_level_base = 4 * options.write_buffer_size;
  options.max_compaction_bytes = 8 * options.target_file_size_base;
  options.level0_file_num_compaction_trigger = 2;
  options.max_manifest_file_size = options.write_buffer_size;
  options.allow_fallocate = false;
  return options;
}

}  // namespace kiln
