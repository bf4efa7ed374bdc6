#include "cache/store/ledger.hpp"

#include "core/base/codec.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

constexpr std::size_t piece_bytes = std::size_t{256} * 1024;
constexpr std::size_t index_bytes = 2;
constexpr std::size_t stamp_bytes = 8;

std::string big_endian(std::uint64_t number, std::size_t width) {
  std::string bytes;
  while (width-- > 0) bytes += static_cast<char>(number >> (8 * width));
  return bytes;
}

std::uint64_t from_big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8U | byte;
  return number;
}

std::string piece_key(std::string_view key, std::uint64_t index) {
  return fmt::format("V{}{}", key, big_endian(index, index_bytes));
}

std::string queue_key(std::string_view key, std::uint64_t stamp) {
  return fmt::format("Q{}{}", big_endian(stamp, stamp_bytes), key);
}

std::uint64_t pieces_in(std::uint64_t size) {
  return (size + piece_bytes - 1) / piece_bytes;
}

bool is_queued(const Use& use) {
  return use.size > 0 && use.pins == 0;
}

template <class T>
std::optional<T> read(Database& database, std::string_view key) {
  const auto bytes = database.get(key);
  return bytes ? decode<T>(*bytes) : std::nullopt;
}

void enter(Batch& batch, Totals& totals, std::string_view key, const Use& use) {
  if (use.size > 0 || use.pins > 0) batch.put(fmt::format("U{}", key), encode(use));
  if (use.size == 0) return;
  if (is_queued(use)) batch.put(queue_key(key, use.stamp), {});
  totals.bytes += charge_for(key, use.size);
  if (use.pins > 0) totals.pinned_bytes += charge_for(key, use.size);
  totals.last_stamp = std::max(totals.last_stamp, use.stamp);
  ++totals.entries[key.front()];
}

void strike(Batch& batch, Totals& totals, std::string_view key, const Use& use) {
  if (use.size == 0) return;
  if (is_queued(use)) batch.erase(queue_key(key, use.stamp));
  totals.bytes -= charge_for(key, use.size);
  if (use.pins > 0) totals.pinned_bytes -= charge_for(key, use.size);
  --totals.entries[key.front()];
}

std::map<std::string, std::uint32_t> count_pins(Database& database) {
  std::map<std::string, std::uint32_t> pins;
  database.scan("G", {}, [&](std::string_view group, std::string_view) {
    for (const std::string& key : read_pin(database, group.substr(1))) ++pins[key];
    return true;
  });
  return pins;
}

}  // namespace

std::uint64_t charge_for(std::string_view key, std::uint64_t size) {
  constexpr std::uint64_t books = 64;
  return size + 3 * key.size() + books;
}

std::optional<std::string> read_value(Database& database, std::string_view key) {
  auto value = database.get(piece_key(key, 0));
  if (!value || value->size() < piece_bytes) return value;
  // The first piece is read again, so that all are from one moment.
  value->clear();
  value->reserve(read_use(database, key).size);
  database.scan(fmt::format("V{}", key), {}, [&](std::string_view, std::string_view piece) {
    *value += piece;
    return true;
  });
  return value->empty() ? std::nullopt : std::move(value);
}

std::optional<std::string> read_start_of_value(Database& database, std::string_view key) {
  return database.get(piece_key(key, 0));
}

Use read_use(Database& database, std::string_view key) {
  return read<Use>(database, fmt::format("U{}", key)).value_or(Use{});
}

std::optional<Totals> read_totals(Database& database) {
  return read<Totals>(database, "T");
}

std::vector<std::string> read_pin(Database& database, std::string_view group) {
  using Keys = std::vector<std::string>;
  return read<Keys>(database, fmt::format("G{}", group)).value_or(Keys{});
}

void scan_queue(Database& database, std::uint64_t from,
                const std::function<bool(std::uint64_t, const std::string&)>& visit) {
  database.scan("Q", big_endian(from, stamp_bytes), [&](std::string_view key, std::string_view) {
    return visit(from_big_endian(key.substr(1, stamp_bytes)),
                 std::string{key.substr(1 + stamp_bytes)});
  });
}

void scan_keys(Database& database, std::string_view prefix,
               const std::function<void(const std::string&)>& visit) {
  database.scan(fmt::format("U{}", prefix), {}, [&](std::string_view key, std::string_view use) {
    if (decode<Use>(use).value_or(Use{}).size > 0) visit(std::string{key.substr(1)});
    return true;
  });
}

std::optional<Totals> recount(Database& database) {
  // The totals go first and come back last, so an interrupted recount starts over.
  auto batch = std::make_unique<Batch>();
  batch->erase_range("Q", "V");
  Totals totals;
  auto pins = count_pins(database);

  std::string key;
  std::uint64_t size = 0;
  const auto finish_entry = [&] {
    if (size == 0) return;
    const auto pin = pins.extract(key);
    enter(*batch, totals, key, {size, totals.last_stamp + 1, pin ? pin.mapped() : 0});
    if (totals.last_stamp % 4096 != 0) return;
    database.write(*batch);  // If this fails, so does the last.
    batch = std::make_unique<Batch>();
  };
  database.scan("V", {}, [&](std::string_view piece_name, std::string_view piece) {
    const std::size_t index_at = piece_name.size() - index_bytes;
    if (const auto owner = piece_name.substr(1, index_at - 1); owner != key) {
      finish_entry();
      key = owner;
      size = 0;
    }
    if (from_big_endian(piece_name.substr(index_at)) * piece_bytes == size) {
      size += piece.size();
    } else {
      batch->erase(piece_name);  // An earlier piece was lost.
    }
    return true;
  });
  finish_entry();

  for (const auto& [absent, count] : pins) enter(*batch, totals, absent, {.pins = count});
  batch->put("T", encode(totals));
  if (!database.write(*batch)) return std::nullopt;
  return totals;
}

void Ledger::put(const std::string& key, std::string_view value, std::uint64_t stamp) {
  for (std::uint64_t index = 0; index < pieces_in(value.size()); ++index) {
    batch_.put(piece_key(key, index), value.substr(index * piece_bytes, piece_bytes));
  }
  set_use(key, {value.size(), stamp, use_of(key).pins});
}

void Ledger::erase(const std::string& key) {
  set_use(key, {.pins = use_of(key).pins});
}

void Ledger::restamp(const std::string& key, std::uint64_t stamp) {
  const Use use = use_of(key);
  if (is_queued(use) && use.stamp < stamp) set_use(key, {use.size, stamp});
}

void Ledger::pin(std::string_view group, const std::vector<std::string>& keys,
                 std::uint64_t stamp) {
  for (const std::string& key : keys) {
    const Use use = use_of(key);
    set_use(key, {use.size, stamp, use.pins + 1});
  }
  for (const std::string& key : read_pin(database_, group)) {
    const Use use = use_of(key);
    set_use(key, {use.size, stamp, use.pins - 1});
  }
  if (keys.empty()) {
    batch_.erase(fmt::format("G{}", group));
  } else {
    batch_.put(fmt::format("G{}", group), encode(keys));
  }
}

bool Ledger::commit() {
  batch_.put("T", encode(totals_));
  if (!database_.write(batch_)) return false;
  committed_ = totals_;
  return true;
}

Use Ledger::use_of(const std::string& key) {
  const auto [known, is_new] = uses_.try_emplace(key);
  if (is_new) known->second = read_use(database_, key);
  return known->second;
}

void Ledger::set_use(const std::string& key, const Use& use) {
  const Use before = use_of(key);
  for (std::uint64_t index = pieces_in(use.size); index < pieces_in(before.size); ++index) {
    batch_.erase(piece_key(key, index));
  }
  if (use.size == 0 && use.pins == 0) batch_.erase(fmt::format("U{}", key));
  strike(batch_, totals_, key, before);
  enter(batch_, totals_, key, use);
  uses_[key] = use;
}

}  // namespace kiln
