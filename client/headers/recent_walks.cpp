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

}  // namespace

WalkStart WalkStart::of(const protocol::CompileInputs& inputs, const CompileOptions& options) {
  Directives source = scan_directives(inputs.source);
  return {KeyBuilder{}
              .add("includes", encode(source.includes))
              .add_each("computed", source.computed)
              .add("beside", parent_of(inputs.program))
              .add("directory", inputs.directory)
              .add("headers", inputs.header_tree.value_or(BlobDigest{}))
              .add_each("overlay", inputs.header_overlays)
              .add("named headers", encode(inputs.named_headers))
              .add_each("macro", options.macros)
              .add_each("include", options.include_directories)
              .add_each("pre-include", options.pre_includes)
              .finish<Key>(),
          std::move(source.macros)};
}

std::optional<RecalledTable> RecentWalks::recall(const WalkStart& start, const PathMap& paths) {
  const std::shared_ptr<const Walk> walk = walks_.find(start.key).value_or(nullptr);
  if (!walk || among(walk->consulted, start.macros) != walk->macros) return std::nullopt;
  auto evidence = walk->kept.check(paths);
  if (!evidence) return std::nullopt;
  return RecalledTable{{walk, &walk->kept}, *std::move(evidence)};
}

void RecentWalks::remember(const WalkStart& start, const IncludeWalk& walk,
                           const Snapshot& snapshot, const BlobDigest& digest) {
  const std::size_t paths = snapshot.table().files.size();
  if (paths < KeptTable::fewest_paths) return;
  if (!snapshot.evidence().is_valid() || !snapshot.reasons_withheld().empty()) {
    walks_.erase(start.key);
    return;
  }
  const MacroTable::Words& consulted = walk.macros_consulted();
  walks_.put(start.key,
             std::make_shared<const Walk>(KeptTable{snapshot, digest, walk.names_included()},
                                          consulted, among(consulted, start.macros)),
             paths);
}

}  // namespace kiln
