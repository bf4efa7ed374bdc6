#pragma once

// How an `LruTable` lies in the database. Values are in the encoding of codec.hpp, and numbers
// inside keys are big-endian, so that they sort. A tick is a counter that rises with each use.
//
//   G group        the keys that a pin holds
//   Q tick key     empty: the eviction queue of unpinned entries, least recently used first
//   T              `Totals`
//   U key          `Metadata`
//   V key index    a piece of the entry's value, so that no block of a RocksDB table is huge

#include <rocksdb/write_batch.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cache/store/database.hpp"

namespace kiln {

constexpr std::size_t piece_bytes = std::size_t{256} * 1024;
enum class Portion : std::uint8_t { whole, first_piece };

struct Metadata {
  std::uint64_t size = 0;  ///< Of the value; 0 if there is none.
  std::uint64_t tick = 0;  ///< Of the last use.
  std::uint32_t pins = 0;
};

struct Totals {
  std::uint64_t bytes = 0;
  std::uint64_t pinned_bytes = 0;
  std::uint64_t last_tick = 0;
  std::map<std::uint8_t, std::uint64_t> entries;  ///< By the first byte of their keys.
};

/// What an entry counts against the capacity: its value, keys and metadata.
std::uint64_t charge_for(std::string_view key, std::uint64_t size);

std::optional<std::string> read_value(Database& database, std::string_view key, Portion portion);
Metadata read_metadata(Database& database, std::string_view key);
std::optional<Totals> read_totals(Database& database);
/// Visits the keys that may be evicted, from a tick on, until `visit` returns false.
void scan_queue(Database& database, std::uint64_t from,
                const std::function<bool(std::uint64_t tick, const std::string& key)>& visit);
/// Visits the keys that start with `prefix` and have a value, as of one moment.
void scan_keys(Database& database, std::string_view prefix,
               const std::function<void(const std::string& key)>& visit);
/// Rebuilds the metadata, queue and totals from the values and pins. The order of use is lost.
std::optional<Totals> recount(Database& database);

/// One atomic change to entries, with their metadata and the totals. One may be open at a time.
class Transaction {
 public:
  /// `commit` updates `totals`.
  Transaction(Database& database, Totals& totals)
      : database_{database}, committed_{totals}, totals_{totals} {}

  void put(const std::string& key, std::string_view value, std::uint64_t tick);
  void erase(const std::string& key);
  void touch(const std::string& key, std::uint64_t tick);
  /// Makes the group hold exactly these keys, which need not have values. Released keys count as
  /// used at `tick`.
  void pin(std::string_view group, const std::vector<std::string>& keys, std::uint64_t tick);

  const Totals& totals() const { return totals_; }
  bool commit();

 private:
  Metadata metadata_of(const std::string& key);
  void set_metadata(const std::string& key, const Metadata& meta);

  Database& database_;
  Totals& committed_;
  Totals totals_;
  std::map<std::string, Metadata> metadata_;  // Needed since reads do not see the batch.
  rocksdb::WriteBatch batch_;
};

}  // namespace kiln
