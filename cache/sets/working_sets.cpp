#include "cache/sets/working_sets.hpp"

#include "cache/sets/set_archive.hpp"
#include "core/base/codec.hpp"
#include "core/base/try.hpp"

namespace kiln {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t most_new_members = 65'536;
/// After this a prefetch skips the shared tier. The program asks for the rest one by one.
constexpr std::chrono::seconds prefetch_timeout{2};

Error unknown_set(std::string_view name) {
  return {ErrorCode::not_found,
          fmt::format("there is no working set {}; a program makes one by running with KILN_SET",
                      quote(name))};
}

std::optional<Outcome> outcome_of(const SetMember& member, std::vector<Outcome> outcomes) {
  for (Outcome& outcome : outcomes) {
    if (digest_of(outcome.reads) == member.reads) return std::move(outcome);
  }
  return std::nullopt;
}

/// `Tier` is `Store` or `SharedTier`.
template <class Tier>
std::optional<JobOutput> result_in(Tier& tier, const Tenant& tenant, const SetMember& member) {
  auto outcome = outcome_of(member, tier.outcomes(tenant, member.key));
  return outcome ? tier.with_products(tenant, *std::move(outcome)) : std::nullopt;
}

bool is_running(const Fingerprint& toolkit, WorkingSets::Toolkits toolkits) {
  return std::ranges::count(toolkits, toolkit, &protocol::ToolkitInfo::fingerprint) > 0;
}

/// Whether the member's request would get the same key now. That is so if its toolkit still runs,
/// and every toolkit on offer now was on offer then, in the same order.
bool has_current_key(const SetMember& member, WorkingSets::Toolkits toolkits,
                     WorkingSets::Toolkits loaded) {
  if (member.release != kiln_version()) return false;
  if (member.toolkits_offered.empty()) return is_running(member.toolkit, loaded);
  if (!is_running(member.toolkit, toolkits)) return false;
  auto offered = member.toolkits_offered.begin();
  return std::ranges::all_of(toolkits, [&](const protocol::ToolkitInfo& toolkit) {
    offered = std::find(offered, member.toolkits_offered.end(), toolkit.fingerprint);
    return offered != member.toolkits_offered.end();
  });
}

}  // namespace

WorkingSets::WorkingSets(Store& store, SharedTier* shared, Report report)
    : store_{store},
      shared_{shared},
      report_{std::move(report)},
      index_{store, shared},
      writer_{[this](const std::stop_token& stop) { write_in_background(stop); }} {}

WorkingSets::~WorkingSets() {
  writer_ = {};
  store_new_members();
}

void WorkingSets::join(const Tenant& tenant, const std::string& name, SetMember member) {
  const std::scoped_lock lock{mutex_};
  if (new_member_count_ == most_new_members) return;
  new_members_[{tenant, name}].push_back(std::move(member));
  if (++new_member_count_ == 1) wake_.notify_one();
}

std::vector<SetSummary> WorkingSets::list(const Tenant& tenant) {
  store_new_members();
  std::vector<SetSummary> sets;
  for (const std::string& name : index_.names(tenant)) {
    const std::size_t count = index_.members(tenant, name).size();
    if (count == 0) continue;
    sets.push_back({name, count, store_.is_pinned(tenant, SetIndex::note_of(name))});
  }
  return sets;
}

protocol::Prefetch WorkingSets::prefetch(const Tenant& tenant, const std::string& name,
                                         Toolkits offered, Toolkits loaded,
                                         const HasRoom& has_room) {
  const auto deadline = Clock::now() + prefetch_timeout;
  protocol::Prefetch prefetch;
  std::map<BlobDigest, std::uint32_t> read_set_numbers;
  std::size_t total = 0;
  for (const SetMember& member : members(tenant, name)) {
    if (!member.inputs || !has_current_key(member, offered, loaded)) continue;
    const LastTier last_tier = Clock::now() < deadline ? LastTier::shared_tier : LastTier::store;
    auto output = result_of(tenant, member, last_tier);
    if (!output) continue;

    Outcome& outcome = output->outcome;
    const auto [number, is_new] = read_set_numbers.emplace(member.reads, read_set_numbers.size());
    if (is_new) total += prefetch.read_sets.emplace_back(encode(outcome.reads)).size();
    total += outcome.log.size();
    for (const Product& product : output->products) total += product.bytes.size();
    if (total > limits::prefetch_bytes || (has_room && !has_room(total))) break;
    prefetch.results.push_back({*member.inputs,
                                number->second,
                                {.products = std::move(output->products),
                                 .cached = true,
                                 .log = std::move(outcome.log),
                                 .options = std::move(outcome.options),
                                 .job_milliseconds = outcome.milliseconds,
                                 .precompiled_header = std::move(outcome.precompiled_header)}});
  }
  return prefetch;
}

Result<SetSummary> WorkingSets::pin(const Tenant& tenant, const std::string& name) {
  const std::vector<SetMember> all = members(tenant, name);
  if (all.empty()) return unknown_set(name);
  if (shared_) {
    for (const SetMember& member : all) result_of(tenant, member, LastTier::shared_tier);
  }
  const std::scoped_lock lock{write_mutex_};
  index_.add(tenant, name, all);
  return pin_stored(tenant, name);
}

Result<SetSummary> WorkingSets::unpin(const Tenant& tenant, const std::string& name) {
  const std::size_t count = members(tenant, name).size();
  const NoteKey note = SetIndex::note_of(name);
  const std::scoped_lock lock{write_mutex_};
  if (count == 0 && !store_.is_pinned(tenant, note)) return unknown_set(name);
  KILN_TRY(store_.unpin(tenant, note));
  return SetSummary{name, count};
}

Result<std::string> WorkingSets::export_set(const Tenant& tenant, const std::string& name,
                                            const HasRoom& has_room) {
  const std::vector<SetMember> all = members(tenant, name);
  if (all.empty()) return unknown_set(name);
  ArchiveWriter writer{name};
  std::size_t total = 0;
  for (const SetMember& member : all) {
    auto output = result_of(tenant, member, LastTier::shared_tier);
    if (!output) continue;
    for (const Product& product : output->products) total += product.bytes.size();
    if (has_room && !has_room(total)) break;
    KILN_TRY(writer.add({member, *std::move(output)}));
  }
  return writer.finish();
}

Result<SetImport> WorkingSets::import_set(const Tenant& tenant, std::string_view file,
                                          Toolkits toolkits) {
  auto archive = KILN_TRY(read_archive(file));
  SetImport imported{.set = {archive.name}, .results = archive.entries.size()};
  std::vector<SetMember> new_members;
  for (auto& [member, output] : archive.entries) {
    // The file's epochs are another service's.
    output.outcome.epoch = store_.retirements().epoch(tenant);
    const bool is_retired = store_.retirements().is_retired(tenant, member.key, output.outcome);
    const JobOutput stored = store_.put(tenant, member.key, std::move(output));
    if (shared_) shared_->publish(tenant, member.key, stored);
    const bool is_step = member.toolkit == Fingerprint{};
    if (!is_step && !is_running(member.toolkit, toolkits)) ++imported.without_toolkit;
    if (member.release != kiln_version()) ++imported.of_other_release;
    if (!is_retired) new_members.push_back(std::move(member));
  }
  {
    const std::scoped_lock lock{write_mutex_};
    add(tenant, archive.name, new_members);
  }

  if (!store_.stats().writable) {
    return Error{ErrorCode::busy, "the service's disk cannot be written at present"};
  }
  const auto is_stored = [&](const SetMember& member) {
    return result_of(tenant, member, LastTier::store).has_value();
  };
  if (!std::ranges::all_of(new_members, is_stored)) {
    return Error{ErrorCode::too_large, "the set does not fit in the service's --cache-size"};
  }
  imported.set.results = members(tenant, archive.name).size();
  imported.set.pinned = store_.is_pinned(tenant, SetIndex::note_of(archive.name));
  return imported;
}

std::vector<SetMember> WorkingSets::members(const Tenant& tenant, const std::string& name) {
  store_new_members();
  return index_.members(tenant, name);
}

std::optional<JobOutput> WorkingSets::result_of(const Tenant& tenant, const SetMember& member,
                                                LastTier last_tier) {
  if (auto stored = result_in(store_, tenant, member)) return stored;
  auto fetched = shared_ && last_tier == LastTier::shared_tier ? result_in(*shared_, tenant, member)
                                                               : std::nullopt;
  if (!fetched) return std::nullopt;
  return store_.put(tenant, member.key, *std::move(fetched));
}

void WorkingSets::write_in_background(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  while (wake_.wait(lock, stop, [this] { return new_member_count_ > 0; })) {
    lock.unlock();
    const auto started = Clock::now();
    store_new_members();
    // A list is rewritten whole, so the pause between writes grows with its length.
    const auto rest = 10 * (Clock::now() - started);
    lock.lock();
    wake_.wait_for(lock, stop, rest, [] { return false; });
  }
}

void WorkingSets::store_new_members() {
  const std::scoped_lock writing{write_mutex_};
  NewMembers waiting;
  {
    const std::scoped_lock lock{mutex_};
    waiting.swap(new_members_);
    new_member_count_ = 0;
  }
  for (auto& [set, new_members] : waiting) {
    std::ranges::reverse(new_members);
    add(set.first, set.second, new_members);
  }
}

void WorkingSets::add(const Tenant& tenant, const std::string& name,
                      const std::vector<SetMember>& new_members) {
  const bool changed = index_.add(tenant, name, new_members);
  if (!changed || !store_.is_pinned(tenant, SetIndex::note_of(name))) return;
  if (const auto pinned = pin_stored(tenant, name); !pinned) {
    report_(fmt::format("the newest results of the working set {} are not pinned: {}", quote(name),
                        pinned.error().message));
  }
}

Result<SetSummary> WorkingSets::pin_stored(const Tenant& tenant, const std::string& name) {
  std::vector<KeyedOutcome> outcomes;
  for (const SetMember& member : SetIndex{store_, nullptr}.members(tenant, name)) {
    if (auto outcome = outcome_of(member, store_.outcomes_to_pin(tenant, member.key))) {
      outcomes.push_back({member.key, *std::move(outcome)});
    }
  }
  auto pinned = store_.pin(tenant, SetIndex::note_of_names(), {});
  if (pinned) pinned = store_.pin(tenant, SetIndex::note_of(name), outcomes);
  if (!pinned) return pinned.error();
  return SetSummary{name, outcomes.size(), true};
}

}  // namespace kiln
