#include "client/headers/recent_walks.hpp"

#include "core/base/codec.hpp"
#include "core/source/paths.hpp"

namespace kiln {
namespace {

std::vector<Macro> among(const MacroTable::Words& names, const std::vector<Macro>& macros) {
  std::vector<Macro> chosen;
  std::ranges::copy_if(macros, std::back_inserter(chosen),
                       [&](const Macro& macro) { return names.contains(macro.name); });
  return chosen;
}

void keep_stamps(const Snapshot& snapshot, RecentWalks::Walk& walk) {
  std::map<std::string_view, Stamps> by_directory;
  for (const auto& [path, stamp] : snapshot.stamps()) {
    // A root's real parent need not be its neutral parent, so it is stamped by its full path.
    if (snapshot.paths().root_of(path) == path || base_name(path).empty()) {
      walk.stamps.emplace_back(path, stamp);
    } else {
      by_directory[parent_of(path)].emplace_back(base_name(path), stamp);
    }
  }
  constexpr std::size_t worth_opening = 4;
  for (auto& [directory, stamps] : by_directory) {
    if (stamps.size() >= worth_opening) {
      walk.directories.emplace(directory, std::make_shared<const Stamps>(std::move(stamps)));
      continue;
    }
    for (const auto& [name, stamp] : stamps) {
      walk.stamps.emplace_back(join_path(directory, name), stamp);
    }
  }
}

}  // namespace

WalkStart WalkStart::of(const protocol::CompileInputs& inputs, const CompileOptions& options) {
  Directives source = scan_directives(inputs.source);
  return {KeyBuilder{}
              .add("includes", encode(source.includes))
              .add_each("computed", source.computed)
              .add("beside", parent_of(inputs.program))
              .add("directory", inputs.directory)
              .add("headers", inputs.header_tree.value_or(BlobDigest{}))
              .add("named headers", encode(inputs.named_headers))
              .add_each("macro", options.macros)
              .add_each("include", options.include_directories)
              .add_each("pre-include", options.pre_includes)
              .finish<Key>(),
          std::move(source.macros)};
}

std::optional<RecentWalks::Recalled> RecentWalks::recall(const WalkStart& start,
                                                         const PathMap& paths) {
  const std::shared_ptr<const Walk> walk = walks_.find(start.key).value_or(nullptr);
  if (!walk || among(walk->consulted, start.macros) != walk->macros) return std::nullopt;
  Evidence evidence;
  for (const auto& [path, stamp] : walk->stamps) evidence.add(paths.real(path), stamp);
  for (const auto& [path, stamps] : walk->directories) {
    evidence.add_inside(paths.real(path), stamps);
  }
  for (const auto& [path, names] : walk->listings) evidence.add_listing(paths.real(path), names);
  if (!evidence.still_holds()) return std::nullopt;
  return Recalled{walk, std::move(evidence)};
}

void RecentWalks::remember(const WalkStart& start, const IncludeWalk& walk,
                           const Snapshot& snapshot, const BlobDigest& digest) {
  // A short walk is as quick as its check, and its table travels with the request.
  constexpr std::size_t fewest_paths = 32;
  const std::size_t paths = snapshot.table().files.size();
  if (paths < fewest_paths) return;
  if (!snapshot.evidence().is_valid() || !snapshot.reasons_withheld().empty()) {
    walks_.erase(start.key);
    return;
  }
  const MacroTable::Words& consulted = walk.macros_consulted();
  auto kept = std::make_shared<Walk>(
      Walk{snapshot.table(), digest, consulted, among(consulted, start.macros),
           walk.names_included(), snapshot.identities(), snapshot.denied(), snapshot.listings()});
  keep_stamps(snapshot, *kept);
  walks_.put(start.key, std::move(kept), paths);
}

}  // namespace kiln
