#include "client/files/recent_walks.hpp"

#include "core/codec.hpp"
#include "core/paths.hpp"

namespace kiln {

WalkKey walk_key(const protocol::CompileInputs& inputs, const CompileOptions& options) {
  return KeyBuilder{}
      .add("source", encode(scan_directives(inputs.source)))
      .add("beside", parent_of(inputs.program))
      .add("directory", inputs.directory)
      .add("headers", inputs.header_tree.value_or(BlobDigest{}))
      .add("named headers", encode(inputs.named_headers))
      .add_each("macro", options.macros)
      .add_each("include", options.include_directories)
      .add_each("pre-include", options.pre_includes)
      .finish<WalkKey>();
}

std::optional<RecentWalks::Repeat> RecentWalks::recall(const WalkKey& key, const PathMap& paths) {
  auto walk = walks_.find(key);
  if (!walk) return std::nullopt;
  Repeat repeat{*std::move(walk)};
  for (const auto& [seen, stamp] : repeat.walk->stamps)
    repeat.evidence.add(paths.real(seen), stamp);
  if (!repeat.evidence.still_holds()) return std::nullopt;
  return repeat;
}

void RecentWalks::remember(const WalkKey& key, const Snapshot& snapshot, const BlobDigest& digest) {
  // A short walk is as quick as its check, and its table travels with the request.
  constexpr std::size_t fewest_paths = 32;
  const std::size_t paths = snapshot.stamps().size();
  if (paths < fewest_paths) return;
  if (!snapshot.evidence().is_reliable() || !snapshot.reasons_withheld().empty()) {
    walks_.erase(key);
    return;
  }
  auto walk = std::make_shared<Walk>(Walk{snapshot.table(), digest, snapshot.stamps()});
  std::ranges::sort(walk->stamps, {}, [](const auto& entry) { return parent_of(entry.first); });
  walks_.put(key, std::move(walk), paths);
}

}  // namespace kiln
