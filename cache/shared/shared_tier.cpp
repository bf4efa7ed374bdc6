#include "cache/shared/shared_tier.hpp"

#include <random>

#include "core/base/codec.hpp"
#include "core/base/sleep.hpp"
#include "core/base/try.hpp"
#include "core/compression/compression.hpp"

namespace kiln {
namespace {

using Commands = std::vector<Valkey::Command>;

constexpr const char* lifetime_seconds = "2592000";
constexpr const char* retirements_name = "kiln1:retired";
constexpr const char* nodes_name = "kiln1:nodes";
constexpr int timeouts_per_lease = 5;

// Only the owner may renew or release: by now the lease may be another's.
constexpr const char* renew_script =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end";
constexpr const char* release_script =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";

template <class Meaning>
std::string name_for(EntryKind kind, const Tenant& tenant, const Digest<Meaning>& digest) {
  return fmt::format("kiln1:{}:{}:{}", static_cast<char>(kind), tenant.name, to_hex(digest));
}

Valkey::Command get(std::string name) {
  return {"GETEX", std::move(name), "EX", lifetime_seconds};
}

Valkey::Command set(std::string name, std::string_view bytes) {
  return {"SET", std::move(name), compress(bytes), "EX", lifetime_seconds};
}

Valkey::Command refresh_expiry(std::string name) {
  return {"EXPIRE", std::move(name), lifetime_seconds};
}

std::optional<std::int64_t> number_in(const Valkey::Reply& reply) {
  return reply && !reply->empty() ? parse_number<std::int64_t>(reply->front()) : std::nullopt;
}

std::optional<std::string> verified(const Valkey::Reply& reply, std::string_view digest) {
  if (!reply || reply->empty()) return std::nullopt;
  auto bytes = decompress(reply->front(), limits::blob_bytes);
  if (!bytes || digest_of(*bytes).view() != digest) return std::nullopt;
  return bytes;
}

/// A value that starts with its key's name, which `unpack` checks.
std::string pack(const std::string& name, const std::string& bytes) {
  return compress(name + bytes);
}

std::vector<std::string> unpack(std::string_view name, const Valkey::Reply& reply) {
  std::vector<std::string> items;
  if (!reply) return items;
  std::size_t room = limits::blob_bytes;
  for (const std::string& frame : *reply) {
    auto bytes = decompress(frame, room);
    if (!bytes || !bytes->starts_with(name)) continue;
    room -= bytes->size();
    items.push_back(std::move(bytes->erase(0, name.size())));
  }
  return items;
}

std::string new_token() {
  std::random_device random;
  return fmt::format("{}-{}-{}-{}", random(), random(), random(), random());
}

}  // namespace

Result<std::unique_ptr<SharedTier>> SharedTier::connect(ValkeySettings settings,
                                                        const Retirements& retirements) {
  const auto timeout = settings.timeout;
  auto valkey = KILN_TRY(Valkey::connect(std::move(settings)));
  return std::unique_ptr<SharedTier>{new SharedTier{std::move(valkey), timeout, retirements}};
}

SharedTier::SharedTier(std::unique_ptr<Valkey> valkey, std::chrono::milliseconds timeout,
                       const Retirements& retirements)
    : valkey_{std::move(valkey)},
      lease_time_{timeouts_per_lease * timeout},
      retirements_{retirements},
      renewer_{[this](const std::stop_token& stop) { renew_leases(stop); }} {}

std::vector<std::string> SharedTier::blobs(const Tenant& tenant,
                                           std::span<const BlobDigest> digests) {
  Commands commands;
  for (const BlobDigest& digest : digests) {
    commands.push_back({"STRLEN", name_for(EntryKind::blob, tenant, digest)});
  }
  const auto sizes = valkey_->call(commands);

  commands.clear();
  std::vector<BlobDigest> present;
  std::size_t expected = 0;
  for (std::size_t i = 0; i < digests.size(); ++i) {
    const std::size_t size = number_in(sizes[i]).value_or(0);
    if (size == 0 || expected + size > limits::job_bytes) continue;
    expected += size;
    present.push_back(digests[i]);
    commands.push_back(get(name_for(EntryKind::blob, tenant, digests[i])));
  }
  const auto replies = valkey_->call(commands);

  std::vector<std::string> found;
  std::size_t total = 0;
  for (std::size_t i = 0; i < present.size() && total <= limits::job_bytes; ++i) {
    if (auto bytes = verified(replies[i], present[i].view())) {
      total += bytes->size();
      found.push_back(std::move(*bytes));
    }
  }
  return found;
}

std::optional<Record> SharedTier::record(const Tenant& tenant, const Handle& handle) {
  const auto replies = valkey_->call({get(name_for(EntryKind::record, tenant, handle))});
  const auto bytes = verified(replies[0], handle.view());
  return bytes ? decode<Record>(*bytes) : std::nullopt;
}

std::optional<Product> SharedTier::product(const Tenant& tenant, const Handle& handle) {
  auto found = record(tenant, handle);
  if (!found) return std::nullopt;
  auto bytes = blobs(tenant, {&found->blob, 1});
  if (bytes.empty()) return std::nullopt;
  return Product{std::move(*found), std::move(bytes[0])};
}

std::vector<Outcome> SharedTier::outcomes(const Tenant& tenant, const ResultKey& key) {
  // While the shard with the retirements is down, any outcome might be a retired one.
  if (!valkey_->reaches(retirements_name)) return {};
  const std::string name = name_for(EntryKind::outcomes, tenant, key);
  const auto replies = valkey_->call(
      {{"LRANGE", name, "0", std::to_string(outcomes_per_key - 1)}, refresh_expiry(name)});
  std::vector<Outcome> found;
  for (const std::string& bytes : unpack(name, replies[0])) {
    auto outcome = decode<Outcome>(bytes);
    if (outcome && !retirements_.is_retired(tenant, key, *outcome)) {
      found.push_back(std::move(*outcome));
    }
  }
  return found;
}

std::optional<JobOutput> SharedTier::with_products(const Tenant& tenant, Outcome outcome) {
  return gather_products(std::move(outcome),
                         [&](const Handle& handle) { return product(tenant, handle); });
}

void SharedTier::publish(const Tenant& tenant, std::span<const std::string> blobs) {
  if (!is_reachable()) return;
  Commands commands;
  for (const std::string& bytes : blobs) {
    commands.push_back(set(name_for(EntryKind::blob, tenant, digest_of(bytes)), bytes));
  }
  valkey_->call(commands);
}

void SharedTier::publish(const Tenant& tenant, const ResultKey& key, const JobOutput& output) {
  if (!is_reachable()) return;
  Commands commands;
  for (const auto& [record, bytes] : output.products) {
    commands.push_back(set(name_for(EntryKind::blob, tenant, record.blob), bytes));
    commands.push_back(set(name_for(EntryKind::record, tenant, handle_of(record)), encode(record)));
  }
  // A call of its own, since a cluster orders only the commands on one key.
  if (contains(valkey_->call(commands), std::nullopt)) return;

  const std::string name = name_for(EntryKind::outcomes, tenant, key);
  const std::string outcome = pack(name, encode(output.outcome));
  valkey_->call({{"LREM", name, "0", outcome},
                 {"LPUSH", name, outcome},
                 {"LTRIM", name, "0", std::to_string(outcomes_per_key - 1)},
                 refresh_expiry(name)});
}

bool SharedTier::lacks(const Tenant& tenant, const ResultKey& key,
                       std::span<const Record> records) {
  Commands commands{refresh_expiry(name_for(EntryKind::outcomes, tenant, key))};
  for (const Record& record : records) {
    commands.push_back(refresh_expiry(name_for(EntryKind::blob, tenant, record.blob)));
    commands.push_back(refresh_expiry(name_for(EntryKind::record, tenant, handle_of(record))));
  }
  return std::ranges::any_of(valkey_->call(commands),
                             [](const Valkey::Reply& kept) { return number_in(kept) == 0; });
}

void SharedTier::add_to_list(const Tenant& tenant, const NoteKey& list,
                             std::span<const std::string> items, std::size_t limit) {
  if (items.empty() || !is_reachable()) return;
  const std::string name = name_for(EntryKind::note, tenant, list);
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  auto score = now / std::chrono::microseconds{1};
  Valkey::Command add{"ZADD", name};
  for (const std::string& item : items) {
    add.push_back(std::to_string(score--));
    add.push_back(pack(name, item));
  }
  valkey_->call(
      {add, {"ZREMRANGEBYRANK", name, "0", fmt::format("-{}", limit + 1)}, refresh_expiry(name)});
}

std::vector<std::string> SharedTier::list(const Tenant& tenant, const NoteKey& list) {
  const std::string name = name_for(EntryKind::note, tenant, list);
  return unpack(name, valkey_->call({{"ZRANGE", name, "0", "-1", "REV"}, refresh_expiry(name)})[0]);
}

std::unique_ptr<SharedTier::Lease> SharedTier::try_lease(const Tenant& tenant,
                                                         const LeaseKey& key) {
  std::string name = name_for(EntryKind::lease, tenant, key);
  std::string token = new_token();
  const auto replies = valkey_->call(
      {{"SET", name, token, "NX", "PX", std::to_string(lease_time_.count())}, {"PTTL", name}});
  // A key that would never run out is not a lease, and must not hold anyone up.
  const bool is_taken = replies[0] && replies[0]->empty() && number_in(replies[1]) != -1;
  if (is_taken) return nullptr;
  const std::scoped_lock lock{mutex_};
  leases_.emplace(token, std::move(name));
  return std::unique_ptr<Lease>{new Lease{*this, std::move(token)}};
}

bool SharedTier::is_leased(const Tenant& tenant, const LeaseKey& key) {
  return number_in(valkey_->call({{"PTTL", name_for(EntryKind::lease, tenant, key)}})[0]) >= 0;
}

std::optional<Retirements::State> SharedTier::retirements() {
  const auto replies = valkey_->call({get(retirements_name)});
  if (!replies[0]) return std::nullopt;
  const auto stored = unpack(retirements_name, replies[0]);
  return decode<Retirements::State>(stored.empty() ? "" : stored[0]).value_or(Retirements::State{});
}

std::optional<std::vector<Heartbeat>> SharedTier::heartbeats() {
  const auto replies = valkey_->call({{"HVALS", nodes_name}});
  if (!replies[0]) return std::nullopt;
  std::vector<Heartbeat> beats;
  for (const std::string& bytes : unpack(nodes_name, replies[0])) {
    if (auto beat = decode<Heartbeat>(bytes)) beats.push_back(*std::move(beat));
  }
  return beats;
}

void SharedTier::publish(const Retirements::State& retirements) {
  valkey_->call({set(retirements_name, retirements_name + encode(retirements))});
}

void SharedTier::publish(const Heartbeat& beat) {
  valkey_->call({{"HSET", nodes_name, beat.node, pack(nodes_name, encode(beat))},
                 refresh_expiry(nodes_name)});
}

void SharedTier::forget_node(const std::string& node) {
  valkey_->call({{"HDEL", nodes_name, node}});
}

SharedTier::Lease::~Lease() {
  std::unique_lock lock{tier_.mutex_};
  const auto lease = tier_.leases_.extract(token_);
  lock.unlock();
  tier_.valkey_->call({{"EVAL", release_script, "1", lease.mapped(), token_}});
}

void SharedTier::renew_leases(const std::stop_token& stop) {
  while (sleep_unless_stopped(lease_time_ / timeouts_per_lease, stop)) {
    std::unique_lock lock{mutex_};
    Commands commands;
    for (const auto& [token, name] : leases_) {
      commands.push_back(
          {"EVAL", renew_script, "1", name, token, std::to_string(lease_time_.count())});
    }
    lock.unlock();
    valkey_->call(commands);
  }
}

}  // namespace kiln
