#include "service/kinds/explain.hpp"

#include <map>
#include <set>

#include "core/base/codec.hpp"
#include "core/source/header_tree.hpp"
#include "core/source/paths.hpp"

namespace kiln {
namespace {

using Differences = std::vector<Difference>;
/// A recipe's values, by `Ingredient::what` and `subject`.
using Values = std::map<std::pair<std::string, std::string>, std::string>;

constexpr std::size_t recipes_per_note = 8;
constexpr std::size_t largest_recipe = 64 * 1024;

/// A compile is filed under its source and under its program's base name, a command likewise,
/// and a step under its label.
std::vector<NoteKey> notes_of(const Recipe& recipe) {
  std::vector<NoteKey> keys;
  for (const auto& [what, subject, value] : recipe) {
    if (!contains(std::array{"source", "program", "step", "command"}, what)) continue;
    keys.push_back(
        KeyBuilder{}.add("recipes by", what).add("of", base_name(value)).finish<NoteKey>());
  }
  return keys;
}

std::vector<Recipe> recipes_in(Store& store, const Tenant& tenant, const NoteKey& key) {
  return decode<std::vector<Recipe>>(store.note(tenant, key).value_or(""))
      .value_or(std::vector<Recipe>{});
}

std::string brief(const BlobDigest& digest) {
  return to_hex(digest).substr(0, 12);
}

/// Digests are shown by their first digits.
std::string brief(const Ingredient& ingredient) {
  const auto& [what, subject, value] = ingredient;
  constexpr std::array ending_in_digest{"toolkit",   "source", "header", "in-memory headers",
                                        "stand-ins", "tool",   "input",  "seed"};
  return contains(ending_in_digest, what) ? value.substr(0, value.size() - 52) : value;
}

void add_differences(Values before, const Values& now, Differences& differences) {
  for (const auto& [name, value] : now) {
    const std::string old = std::move(before[name]);
    before.erase(name);
    if (old != value) differences.push_back({name.first, name.second, old, value});
  }
  for (const auto& [name, old] : before) differences.push_back({name.first, name.second, old, ""});
}

std::optional<HeaderTree> tree_of(Store& store, const Tenant& tenant, const Ingredient& tree) {
  const auto digest = decode<BlobDigest>(from_hex(tree.value).value_or(""));
  const auto bytes = digest ? store.blob(tenant, *digest) : std::nullopt;
  return bytes ? decode<HeaderTree>(*bytes) : std::nullopt;
}

Values values_of(Store& store, const Tenant& tenant, const Recipe& recipe) {
  Values values;
  for (const Ingredient& ingredient : recipe) {
    const bool is_tree = ingredient.what == "in-memory headers";
    if (const auto tree = is_tree ? tree_of(store, tenant, ingredient) : std::nullopt) {
      for (const auto& [name, text] : tree->files) {
        values[{"header", name}] = brief(digest_of(text));
      }
      continue;
    }
    std::string& value = values[{ingredient.what, ingredient.subject}];
    value += (value.empty() ? "" : " ") + brief(ingredient);
  }
  return values;
}

std::string content_of(const FileState* file) {
  if (file && file->status == FileState::Status::withheld) return "not sent";
  return file && file->digest ? brief(*file->digest) : "";
}

void add_header_differences(const ReadSet& reads, const Comparison& comparison,
                            const FileTable* table, Differences& differences) {
  for (const auto* paths : {&comparison.different, &comparison.withheld}) {
    for (const std::string& path : *paths) {
      const std::string before = content_of(&reads.files.at(path));
      std::string now = content_of(table ? table->find(path) : nullptr);
      if (now == before) now += ", but linked otherwise with another header";
      differences.push_back({"header", path, before, now});
    }
  }
}

Differences recipe_differences(Store& store, const Tenant& tenant, const Recipe& before,
                               const Recipe& now) {
  Differences differences;
  if (before == now) return differences;
  add_differences(values_of(store, tenant, before), values_of(store, tenant, now), differences);
  if (differences.empty()) differences.push_back({"order", "options or names", "one", "another"});
  return differences;
}

/// Both must be sorted.
Recipe without(const Recipe& recipe, const Recipe& other) {
  Recipe rest;
  std::ranges::set_difference(recipe, other, std::back_inserter(rest));
  return rest;
}

/// "ops/gain.h" for "/kiln/include1/ops/gain.h", whose start means nothing to the caller.
std::string_view without_neutral_directory(std::string_view path) {
  const auto below = path_below(neutral::root, path);
  return below ? below->substr(below->find('/') + 1) : path;
}

}  // namespace

void remember_recipe(Store& store, const Tenant& tenant, const Recipe& recipe) {
  if (encode(recipe).size() > largest_recipe) return;
  // Two jobs can race here and lose one recipe, which costs an explanation and nothing else.
  for (const NoteKey& key : notes_of(recipe)) {
    std::vector<Recipe> recipes = recipes_in(store, tenant, key);
    std::erase(recipes, recipe);
    recipes.insert(recipes.begin(), recipe);
    recipes.resize(std::min(recipes.size(), recipes_per_note));
    store.put_note(tenant, key, encode(recipes));
  }
}

protocol::ExplainReply explain(Store& store, const Task& task) {
  const Recipe& wanted = task.recipe;
  const Tenant& tenant = task.tenant;
  const FileTable* table = task.files.get();
  std::vector<Recipe> candidates{wanted};
  for (const NoteKey& key : notes_of(wanted)) {
    for (Recipe& recipe : recipes_in(store, tenant, key)) {
      if (!contains(candidates, recipe)) candidates.push_back(std::move(recipe));
    }
  }

  std::set<std::string> unanswered;
  std::optional<Differences> nearest;
  std::optional<PrecompiledHeaderUse> stored_use;
  for (const Recipe& recipe : candidates) {
    const Differences of_recipe = recipe_differences(store, tenant, recipe, wanted);
    for (const Outcome& outcome : store.outcomes(tenant, key_of(*task.kind, recipe))) {
      const Comparison comparison = compare(outcome.reads, table);
      unanswered.insert(comparison.unanswered.begin(), comparison.unanswered.end());
      Differences differences = of_recipe;
      add_header_differences(outcome.reads, comparison, table, differences);
      if (differences.empty() && !store.with_products(tenant, outcome)) {
        differences.push_back({"artifact", "", "stored", "evicted"});
      }
      if (differences.empty() && !stored_use) stored_use = outcome.precompiled_header;
      if (!nearest || differences.size() < nearest->size()) nearest = std::move(differences);
    }
  }
  if (!unanswered.empty()) return protocol::Need{.paths = {unanswered.begin(), unanswered.end()}};
  return protocol::Explained{nearest && nearest->empty(), nearest.value_or(Differences{}),
                             stored_use};
}

NameList changed_ingredients(Store& store, const Task& task) {
  const std::vector<NoteKey> notes = notes_of(task.recipe);
  if (notes.empty()) return {};
  Recipe now = task.recipe;
  std::ranges::sort(now);
  std::optional<std::pair<Recipe, Recipe>> nearest;  // What only each of the two has.
  const auto size = [](const auto& both) { return both.first.size() + both.second.size(); };
  for (Recipe& before : recipes_in(store, task.tenant, notes.front())) {
    std::ranges::sort(before);
    std::pair apart{without(before, now), without(now, before)};
    if (!nearest || size(apart) < size(*nearest)) nearest = std::move(apart);
  }
  if (!nearest) return {};

  std::set<std::string> changes;
  for (const Difference& difference :
       recipe_differences(store, task.tenant, nearest->first, nearest->second)) {
    const std::string& what = difference.what;
    const bool names_subject =
        (what == "header" || what == "option") && !difference.subject.empty();
    changes.insert(names_subject ? fmt::format("{} {}", what, difference.subject) : what);
  }
  NameList list;
  for (const std::string& change : changes) list.add(change);
  return list;
}

NameList changed_headers(const std::vector<Outcome>& outcomes, const Task& task) {
  NameList nearest;
  for (const Outcome& outcome : outcomes) {
    const Comparison comparison = compare(outcome.reads, task.files.get());
    NameList headers;
    for (const auto* paths : {&comparison.different, &comparison.withheld}) {
      for (const std::string& path : *paths) {
        headers.add(fmt::format("header {}", without_neutral_directory(path)));
      }
    }
    if (nearest.count == 0 || (headers.count != 0 && headers.count < nearest.count)) {
      nearest = std::move(headers);
    }
  }
  return nearest;
}

}  // namespace kiln
