#include "cache/store/lru_format.hpp"

#include "core/base/codec.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

constexpr std::size_t index_bytes = 2;
constexpr std::size_t tick_bytes = 8;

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

std::string queue_key(std::string_view key, std::uint64_t tick) {
  return fmt::format("Q{}{}", big_endian(tick, tick_bytes), key);
}

std::uint64_t pieces_in(std::uint64_t size) {
  return (size + piece_bytes - 1) / piece_bytes;
}

bool is_queued(const Metadata& meta) {
  return meta.size > 0 && meta.pins == 0;
}

template <class T>
std::optional<T> read(Database& database, std::string_view key) {
  const auto bytes = database.get(key);
  return bytes ? decode<T>(*bytes) : std::nullopt;
}

void count_in(rocksdb::WriteBatch& batch, Totals& totals, std::string_view key,
              const Metadata& meta) {
  if (meta.size > 0 || meta.pins > 0) batch.Put(fmt::format("U{}", key), encode(meta));
  if (meta.size == 0) return;
  if (is_queued(meta)) batch.Put(queue_key(key, meta.tick), "");
  totals.bytes += charge_for(key, meta.size);
  if (meta.pins > 0) totals.pinned_bytes += charge_for(key, meta.size);
  totals.last_tick = std::max(totals.last_tick, meta.tick);
  ++totals.entries[key.front()];
}

void count_out(rocksdb::WriteBatch& batch, Totals& totals, std::string_view key,
               const Metadata& meta) {
  if (meta.size == 0) return;
  if (is_queued(meta)) batch.Delete(queue_key(key, meta.tick));
  totals.bytes -= charge_for(key, meta.size);
  if (meta.pins > 0) totals.pinned_bytes -= charge_for(key, meta.size);
  --totals.entries[key.front()];
}

std::vector<std::string> read_pin(Database& database, std::string_view group) {
  using Keys = std::vector<std::string>;
  return read<Keys>(database, fmt::format("G{}", group)).value_or(Keys{});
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
  constexpr std::uint64_t overhead = 64;
  return size + 3 * key.size() + overhead;
}

std::optional<std::string> read_value(Database& database, std::string_view key, Portion portion) {
  auto value = database.get(piece_key(key, 0));
  if (!value || value->size() < piece_bytes || portion == Portion::first_piece) return value;
  // The first piece is read again, so that all are from one moment.
  value->clear();
  value->reserve(read_metadata(database, key).size);
  database.scan(fmt::format("V{}", key), {}, [&](std::string_view, std::string_view piece) {
    *value += piece;
    return true;
  });
  return value->empty() ? std::nullopt : std::move(value);
}

Metadata read_metadata(Database& database, std::string_view key) {
  return read<Metadata>(database, fmt::format("U{}", key)).value_or(Metadata{});
}

std::optional<Totals> read_totals(Database& database) {
  return read<Totals>(database, "T");
}

void scan_queue(Database& database, std::uint64_t from,
                const std::function<bool(std::uint64_t, const std::string&)>& visit) {
  database.scan("Q", big_endian(from, tick_bytes), [&](std::string_view key, std::string_view) {
    return visit(from_big_endian(key.substr(1, tick_bytes)),
                 std::string{key.substr(1 + tick_bytes)});
  });
}

void scan_keys(Database& database, std::string_view prefix,
               const std::function<void(const std::string&)>& visit) {
  database.scan(fmt::format("U{}", prefix), {}, [&](std::string_view key, std::string_view meta) {
    if (decode<Metadata>(meta).value_or(Metadata{}).size > 0) visit(std::string{key.substr(1)});
    return true;
  });
}

std::optional<Totals> recount(Database& database) {
  // The totals are erased first and written last, so an interrupted recount starts over.
  rocksdb::WriteBatch batch;
  batch.DeleteRange("Q", "V");
  Totals totals;
  auto pins = count_pins(database);

  std::string key;
  std::uint64_t size = 0;
  const auto finish_entry = [&] {
    if (size == 0) return;
    const auto pin = pins.extract(key);
    count_in(batch, totals, key, {size, totals.last_tick + 1, pin ? pin.mapped() : 0});
    if (totals.last_tick % 4096 != 0) return;
    database.write(batch);  // If this fails, so does the final write.
    batch.Clear();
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
      batch.Delete(piece_name);  // An earlier piece was lost.
    }
    return true;
  });
  finish_entry();

  for (const auto& [absent, count] : pins) count_in(batch, totals, absent, {.pins = count});
  batch.Put("T", encode(totals));
  if (!database.write(batch)) return std::nullopt;
  return totals;
}

void Transaction::put(const std::string& key, std::string_view value, std::uint64_t tick) {
  for (std::uint64_t index = 0; index < pieces_in(value.size()); ++index) {
    batch_.Put(piece_key(key, index), value.substr(index * piece_bytes, piece_bytes));
  }
  set_metadata(key, {value.size(), tick, metadata_of(key).pins});
}

void Transaction::erase(const std::string& key) {
  set_metadata(key, {.pins = metadata_of(key).pins});
}

void Transaction::touch(const std::string& key, std::uint64_t tick) {
  const Metadata meta = metadata_of(key);
  if (is_queued(meta) && meta.tick < tick) set_metadata(key, {meta.size, tick});
}

void Transaction::pin(std::string_view group, const std::vector<std::string>& keys,
                      std::uint64_t tick) {
  for (const std::string& key : keys) {
    const Metadata meta = metadata_of(key);
    set_metadata(key, {meta.size, tick, meta.pins + 1});
  }
  for (const std::string& key : read_pin(database_, group)) {
    const Metadata meta = metadata_of(key);
    set_metadata(key, {meta.size, tick, meta.pins - 1});
  }
  if (keys.empty()) {
    batch_.Delete(fmt::format("G{}", group));
  } else {
    batch_.Put(fmt::format("G{}", group), encode(keys));
  }
}

bool Transaction::commit() {
  batch_.Put("T", encode(totals_));
  if (!database_.write(batch_)) return false;
  committed_ = totals_;
  return true;
}

Metadata Transaction::metadata_of(const std::string& key) {
  const auto [known, is_new] = metadata_.try_emplace(key);
  if (is_new) known->second = read_metadata(database_, key);
  return known->second;
}

void Transaction::set_metadata(const std::string& key, const Metadata& meta) {
  const Metadata before = metadata_of(key);
  for (std::uint64_t index = pieces_in(meta.size); index < pieces_in(before.size); ++index) {
    batch_.Delete(piece_key(key, index));
  }
  if (meta.size == 0 && meta.pins == 0) batch_.Delete(fmt::format("U{}", key));
  count_out(batch_, totals_, key, before);
  count_in(batch_, totals_, key, meta);
  metadata_[key] = meta;
}

}  // namespace kiln
