#include "cache/sets/set_index.hpp"

#include <set>

#include "core/base/codec.hpp"

namespace kiln {
namespace {

using Items = std::vector<std::string>;

constexpr std::size_t most_names = 1000;

/// Drops repeats of a key, read set and inputs, and all members past the limit.
std::vector<SetMember> distinct_members(const Items& items) {
  std::set<std::tuple<ResultKey, BlobDigest, std::optional<InputsDigest>>> seen;
  std::vector<SetMember> members;
  for (const std::string& item : items) {
    auto member = decode<SetMember>(item);
    if (!member || !seen.emplace(member->key, member->reads, member->inputs).second) continue;
    members.push_back(*std::move(member));
    if (members.size() == limits::set_members) break;
  }
  return members;
}

Items encode_each(const std::vector<SetMember>& members) {
  Items items(members.size());
  std::ranges::transform(members, items.begin(), encode<SetMember>);
  return items;
}

}  // namespace

BlobDigest digest_of(const ReadSet& reads) {
  return digest_of(encode(reads));
}

NoteKey SetIndex::note_of(std::string_view name) {
  return KeyBuilder{}.add("members of set", name).finish<NoteKey>();
}

NoteKey SetIndex::note_of_names() {
  return KeyBuilder{}.add("names of", "sets").finish<NoteKey>();
}

std::vector<std::string> SetIndex::names(const Tenant& tenant) {
  const Items listed = merged_list(tenant, note_of_names());
  const std::set<std::string> sorted{listed.begin(), listed.end()};
  return {sorted.begin(), sorted.end()};
}

std::vector<SetMember> SetIndex::members(const Tenant& tenant, std::string_view name) {
  auto found = distinct_members(merged_list(tenant, note_of(name)));
  store_.note(tenant, note_of_names());  // A use, so that the names are not evicted before the set.
  return found;
}

bool SetIndex::add(const Tenant& tenant, const std::string& name,
                   const std::vector<SetMember>& new_members) {
  Items items = encode_each(new_members);
  if (shared_) shared_->add_to_list(tenant, note_of(name), items, limits::set_members);
  add_name(tenant, name);

  const Items before = stored_list(tenant, note_of(name));
  const std::set<std::string_view> known{before.begin(), before.end()};
  if (std::ranges::all_of(items, [&](const auto& item) { return known.contains(item); })) {
    return false;
  }
  items.insert(items.end(), before.begin(), before.end());
  store_.put_note(tenant, note_of(name), encode(encode_each(distinct_members(items))));
  return true;
}

Items SetIndex::stored_list(const Tenant& tenant, const NoteKey& note) {
  return decode<Items>(store_.note(tenant, note).value_or("")).value_or(Items{});
}

Items SetIndex::merged_list(const Tenant& tenant, const NoteKey& note) {
  Items items = shared_ ? shared_->list(tenant, note) : Items{};
  std::ranges::move(stored_list(tenant, note), std::back_inserter(items));
  return items;
}

void SetIndex::add_name(const Tenant& tenant, const std::string& name) {
  if (shared_) shared_->add_to_list(tenant, note_of_names(), {&name, 1}, most_names);
  const Items before = stored_list(tenant, note_of_names());
  if (contains(before, name)) return;
  Items names{name};
  for (const std::string& old : before) {
    if (names.size() < most_names || store_.is_pinned(tenant, note_of(old))) names.push_back(old);
  }
  store_.put_note(tenant, note_of_names(), encode(names));
}

}  // namespace kiln
