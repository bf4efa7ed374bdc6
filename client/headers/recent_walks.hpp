#pragma once

#include <memory>
#include <optional>
#include <string>

#include "client/headers/include_walk.hpp"
#include "client/headers/kept_table.hpp"
#include "core/base/lru_cache.hpp"

namespace kiln {

/// The inputs of an `IncludeWalk`. The kernels of one program often share them.
struct WalkStart {
  using Key = Digest<struct OfWalkStart>;

  /// `options` has the paths that the compiler sees.
  static WalkStart of(const protocol::CompileInputs& inputs, const CompileOptions& options);

  Key key;
  std::vector<Macro> macros;  ///< The source's. Few of them matter, so they are not in the key.
};

/// The file tables of recent walks. Safe to share between threads.
class RecentWalks {
 public:
  /// Empty unless the disk, where `paths` now lead, is as that walk found it.
  std::optional<RecalledTable> recall(const WalkStart& start, const PathMap& paths);
  void remember(const WalkStart& start, const IncludeWalk& walk, const Snapshot& snapshot,
                const BlobDigest& digest);

 private:
  struct Walk {
    KeptTable kept;
    MacroTable::Words consulted;
    std::vector<Macro> macros;  ///< The source's, among those that were consulted.
  };

  // Weighed in paths, with room for the largest table.
  LruCache<WalkStart::Key, std::shared_ptr<const Walk>> walks_{limits::table_entries};
};

}  // namespace kiln
