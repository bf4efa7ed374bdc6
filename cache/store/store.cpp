#include "cache/store/store.hpp"

#include <cstdio>

#include "cache/store/lru_table.hpp"
#include "core/base/codec.hpp"
#include "core/base/try.hpp"
#include "core/compression/compression.hpp"

namespace kiln {
namespace {

using Entries = std::vector<LruTable::Entry>;

void report_on_stderr(const std::string& sentence) {
  std::fprintf(stderr, "kiln: %s\n", sentence.c_str());
}

void add_product(Entries& entries, const Tenant& tenant, const Product& product) {
  entries.emplace_back(entry_key(EntryKind::blob, tenant, product.record.blob),
                       compress(product.bytes));
  entries.emplace_back(entry_key(EntryKind::record, tenant, handle_of(product.record)),
                       compress(encode(product.record)));
}

LruTable::Entry outcomes_entry(const Tenant& tenant, const ResultKey& key,
                               const std::vector<Outcome>& outcomes) {
  // One by one, since the decoder's limit on elements is meant for one read set.
  std::vector<std::string> encoded;
  encoded.reserve(outcomes.size());
  for (const Outcome& outcome : outcomes) encoded.push_back(encode(outcome));
  return {entry_key(EntryKind::outcomes, tenant, key), compress(encode(encoded))};
}

std::string outcome_pin_key(const Tenant& tenant, const ResultKey& key, const ReadSet& reads) {
  return entry_key(EntryKind::outcome_pin, tenant, digest_of(encode(key) + encode(reads)));
}

}  // namespace

struct Store::Impl {
  Impl(DataDirectory directory, const StoreSettings& settings)
      : capacity_bytes{settings.capacity_bytes},
        report{settings.report ? settings.report : report_on_stderr},
        retirements{directory.retirements(), report},
        table{std::move(directory), capacity_bytes, report} {
    if (retirements.was_damaged()) drop_all_outcomes();
  }

  void drop_all_outcomes() {
    report("the list of retired results is damaged, so every result will be made again");
    table.for_each(std::string{static_cast<char>(EntryKind::outcomes)},
                   [&](const std::string& key) { table.erase(key); });
    if (table.usage().writable) std::ignore = retirements.save();  // Else the next start retries.
  }

  /// The entry's bytes. With a digest they have to match it.
  std::optional<std::string> read(const std::string& key, std::string_view digest = {}) {
    const auto frame = table.get(key);
    if (!frame) return std::nullopt;
    auto bytes = decompress(*frame, limits::job_bytes);
    if (bytes && (digest.empty() || digest_of(*bytes).view() == digest)) return bytes;
    drop_damaged(key);
    return std::nullopt;
  }

  void drop_damaged(const std::string& key) {
    table.erase(key);
    report(fmt::format("a damaged entry was dropped from the store: {}", to_hex(key)));
  }

  /// A retired outcome stays in a key's list while it is pinned, so that its handles stay pinned.
  std::vector<Outcome> stored_outcomes(const Tenant& tenant, const ResultKey& key) {
    const auto bytes = read(entry_key(EntryKind::outcomes, tenant, key));
    const auto list = bytes ? decode<std::vector<std::string>>(*bytes) : std::nullopt;
    if (!list) return {};
    std::vector<Outcome> found;
    for (const std::string& encoded : *list) {
      auto outcome = decode<Outcome>(encoded);
      if (outcome && (!retirements.is_retired(tenant, key, *outcome) ||
                      table.is_pinned(outcome_pin_key(tenant, key, outcome->reads)))) {
        found.push_back(std::move(*outcome));
      }
    }
    return found;
  }

  /// Guards the reading and rewriting of a key's list.
  std::mutex& mutex_for(const ResultKey& key) {
    return list_mutexes[std::hash<ResultKey>{}(key) % list_mutexes.size()];
  }

  const std::uint64_t capacity_bytes;
  const Report report;
  Retirements retirements;
  LruTable table;
  std::array<std::mutex, 64> list_mutexes;
};

Result<std::unique_ptr<Store>> Store::open(const StoreSettings& settings) {
  auto directory = KILN_TRY(DataDirectory::claim(settings.directory));
  return std::unique_ptr<Store>{new Store{std::make_unique<Impl>(std::move(directory), settings)}};
}

Store::Store(std::unique_ptr<Impl> impl) : impl_{std::move(impl)} {}

Store::~Store() = default;

std::optional<std::string> Store::blob(const Tenant& tenant, const BlobDigest& digest) {
  return impl_->read(entry_key(EntryKind::blob, tenant, digest), digest.view());
}

bool Store::has_blob(const Tenant& tenant, const BlobDigest& digest) {
  return impl_->table.contains(entry_key(EntryKind::blob, tenant, digest));
}

std::optional<std::size_t> Store::blob_size(const Tenant& tenant, const BlobDigest& digest) {
  const std::string key = entry_key(EntryKind::blob, tenant, digest);
  const auto start = impl_->table.get(key, Portion::first_piece);
  if (!start) return std::nullopt;
  if (const std::size_t size = stated_size(*start); size <= limits::job_bytes) return size;
  impl_->drop_damaged(key);
  return std::nullopt;
}

std::uint64_t Store::blob_size_on_disk(const Tenant& tenant, const BlobDigest& digest) {
  return impl_->table.size_of(entry_key(EntryKind::blob, tenant, digest));
}

std::optional<Record> Store::record(const Tenant& tenant, const Handle& handle) {
  const auto bytes = impl_->read(entry_key(EntryKind::record, tenant, handle), handle.view());
  return bytes ? decode<Record>(*bytes) : std::nullopt;
}

std::optional<Product> Store::product(const Tenant& tenant, const Handle& handle,
                                      std::optional<std::size_t> most_bytes) {
  auto found = record(tenant, handle);
  if (!found) return std::nullopt;
  if (most_bytes) {
    const auto size = blob_size(tenant, found->blob);
    if (!size) return std::nullopt;
    if (size > most_bytes) return Product{std::move(*found)};
  }
  auto bytes = blob(tenant, found->blob);
  if (!bytes) return std::nullopt;
  return Product{std::move(*found), std::move(*bytes)};
}

bool Store::put_blob(const Tenant& tenant, std::string_view bytes) {
  return put_blob(tenant, digest_of(bytes), bytes);
}

bool Store::put_blob(const Tenant& tenant, const BlobDigest& digest, std::string_view bytes) {
  std::string key = entry_key(EntryKind::blob, tenant, digest);
  if (impl_->table.contains(key)) return false;
  Entries entries;
  entries.emplace_back(std::move(key), compress(bytes));
  impl_->table.put(std::move(entries));
  return true;
}

void Store::put_product(const Tenant& tenant, const Product& product) {
  Entries entries;
  add_product(entries, tenant, product);
  impl_->table.put(std::move(entries));
}

std::vector<Outcome> Store::outcomes(const Tenant& tenant, const ResultKey& key) {
  std::vector<Outcome> found = impl_->stored_outcomes(tenant, key);
  std::erase_if(found, [&](const Outcome& outcome) {
    return retirements().is_retired(tenant, key, outcome);
  });
  return found;
}

std::vector<Outcome> Store::outcomes_to_pin(const Tenant& tenant, const ResultKey& key) {
  return impl_->stored_outcomes(tenant, key);
}

void Store::touch(const Tenant& tenant, const ResultKey& key, const ReadSet& reads) {
  const std::scoped_lock lock{impl_->mutex_for(key)};
  std::vector<Outcome> list = impl_->stored_outcomes(tenant, key);
  const auto used = std::ranges::find(list, reads, &Outcome::reads);
  if (used == list.end() || used == list.begin()) return;
  std::rotate(list.begin(), used, used + 1);
  impl_->table.put({outcomes_entry(tenant, key, list)});
}

JobOutput Store::put(const Tenant& tenant, const ResultKey& key, JobOutput output) {
  Entries entries;
  for (const Product& product : output.products) add_product(entries, tenant, product);

  const std::scoped_lock lock{impl_->mutex_for(key)};
  std::vector<Outcome> list{output.outcome};
  for (Outcome& earlier : impl_->stored_outcomes(tenant, key)) {
    if (earlier.reads == output.outcome.reads) {
      if (retirements().is_retired(tenant, key, earlier)) continue;
      if (auto first = with_products(tenant, std::move(earlier))) return std::move(*first);
    } else if (list.size() < outcomes_per_key ||
               impl_->table.is_pinned(outcome_pin_key(tenant, key, earlier.reads))) {
      list.push_back(std::move(earlier));
    }
  }
  entries.push_back(outcomes_entry(tenant, key, list));
  impl_->table.put(std::move(entries));
  return output;
}

std::optional<JobOutput> Store::with_products(const Tenant& tenant, Outcome outcome) {
  return gather_products(std::move(outcome),
                         [&](const Handle& handle) { return product(tenant, handle); });
}

Retirements& Store::retirements() {
  return impl_->retirements;
}

void Store::drop_retired(const Tenant& tenant) {
  const std::string prefix = entry_prefix(EntryKind::outcomes, tenant);
  impl_->table.for_each(prefix, [&](const std::string& entry) {
    const auto key = decode<ResultKey>(entry.substr(prefix.size())).value();
    const std::scoped_lock lock{impl_->mutex_for(key)};
    if (impl_->stored_outcomes(tenant, key).empty()) impl_->table.erase(entry);
  });
}

std::optional<std::string> Store::note(const Tenant& tenant, const NoteKey& key) {
  return impl_->read(entry_key(EntryKind::note, tenant, key));
}

void Store::put_note(const Tenant& tenant, const NoteKey& key, std::string_view value) {
  impl_->table.put({{entry_key(EntryKind::note, tenant, key), compress(value)}});
}

Result<void> Store::pin(const Tenant& tenant, const NoteKey& note,
                        std::span<const KeyedOutcome> outcomes) {
  const std::string group = entry_key(EntryKind::note, tenant, note);
  std::vector<std::string> keys{group};
  for (const auto& [key, outcome] : outcomes) {
    keys.push_back(entry_key(EntryKind::outcomes, tenant, key));
    keys.push_back(outcome_pin_key(tenant, key, outcome.reads));
    for (const Handle& handle : outcome.handles) {
      keys.push_back(entry_key(EntryKind::record, tenant, handle));
      if (const auto found = record(tenant, handle)) {
        keys.push_back(entry_key(EntryKind::blob, tenant, found->blob));
      }
    }
  }
  return impl_->table.pin(group, keys);
}

Result<void> Store::unpin(const Tenant& tenant, const NoteKey& note) {
  return impl_->table.pin(entry_key(EntryKind::note, tenant, note), {});
}

bool Store::is_pinned(const Tenant& tenant, const NoteKey& note) {
  return impl_->table.is_pinned(entry_key(EntryKind::note, tenant, note));
}

StoreStats Store::stats() const {
  LruTable::Usage usage = impl_->table.usage();
  return {.bytes = usage.totals.bytes,
          .capacity_bytes = impl_->capacity_bytes,
          .results = usage.totals.entries[static_cast<std::uint8_t>(EntryKind::outcomes)],
          .evictions = usage.evictions,
          .pinned_bytes = usage.totals.pinned_bytes,
          .disk_bytes = usage.disk_bytes,
          .writable = usage.writable};
}

std::uint64_t Store::capacity_bytes() const {
  return impl_->capacity_bytes;
}

std::uint64_t Store::generation() const {
  return impl_->table.generation() + impl_->retirements.revision();
}

}  // namespace kiln
