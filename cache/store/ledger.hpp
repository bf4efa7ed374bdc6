#pragma once

// The keys of the database. Values are in the encoding of codec.hpp, and numbers inside keys are
// big-endian, so that they sort.
//
//   G group        the keys that a pin holds
//   Q stamp key    nothing: the entries that may be evicted, least recently used first
//   T              `Totals`
//   U key          `Use`
//   V key index    a piece of the entry's value, so that no block of a table is huge

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cache/store/database.hpp"

namespace kiln {

/// The books of one key.
struct Use {
  std::uint64_t size = 0;  ///< Of the value; 0 if there is none.
  std::uint64_t stamp = 0;
  std::uint32_t pins = 0;
};

struct Totals {
  std::uint64_t bytes = 0;
  std::uint64_t pinned_bytes = 0;
  std::uint64_t last_stamp = 0;
  std::map<std::uint8_t, std::uint64_t> entries;  ///< By the first byte of their keys.
};

/// What an entry counts against the capacity: its value, and its keys and books.
std::uint64_t charge_for(std::string_view key, std::uint64_t size);

std::optional<std::string> read_value(Database& database, std::string_view key);
/// At most its first 256 KiB.
std::optional<std::string> read_start_of_value(Database& database, std::string_view key);
Use read_use(Database& database, std::string_view key);
std::optional<Totals> read_totals(Database& database);
std::vector<std::string> read_pin(Database& database, std::string_view group);
/// Visits the keys that may be evicted, from a stamp on, until `visit` returns false.
void scan_queue(Database& database, std::uint64_t from,
                const std::function<bool(std::uint64_t stamp, const std::string& key)>& visit);
/// Visits the keys that start with `prefix` and have a value, as of one moment.
void scan_keys(Database& database, std::string_view prefix,
               const std::function<void(const std::string& key)>& visit);
/// Makes the books anew from the values and pins. The order of use is lost.
std::optional<Totals> recount(Database& database);

/// One atomic change to entries, which keeps their books right. One may be open at a time.
class Ledger {
 public:
  /// `totals` follows once the change is committed.
  Ledger(Database& database, Totals& totals)
      : database_{database}, committed_{totals}, totals_{totals} {}

  void put(const std::string& key, std::string_view value, std::uint64_t stamp);
  void erase(const std::string& key);
  void restamp(const std::string& key, std::uint64_t stamp);
  /// Makes the group hold exactly these keys, which need not have values. What it lets go gets
  /// the stamp.
  void pin(std::string_view group, const std::vector<std::string>& keys, std::uint64_t stamp);

  const Totals& totals() const { return totals_; }
  bool commit();

 private:
  Use use_of(const std::string& key);
  void set_use(const std::string& key, const Use& use);

  Database& database_;
  Totals& committed_;
  Totals totals_;
  std::map<std::string, Use> uses_;
  Batch batch_;
};

}  // namespace kiln
