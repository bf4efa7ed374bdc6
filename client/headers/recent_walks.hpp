#pragma once

#include <memory>
#include <optional>
#include <string>

#include "client/headers/include_walk.hpp"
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

/// The file tables of recent walks. Checking one takes at most a `stat` for each path, far less
/// than walking again. Safe to share between threads.
class RecentWalks {
 public:
  struct Walk {
    FileTable table;
    BlobDigest digest;  ///< Of the encoded table.
    MacroTable::Words consulted;
    std::vector<Macro> macros;  ///< The source's, among those that were consulted.
    std::set<std::string> names_included;
    Identities identities;
    std::vector<std::string> denied;
    // The evidence, under the paths that the compiler sees.
    Listings listings;
    Stamps stamps;
    std::map<std::string, std::shared_ptr<const Stamps>> directories;
  };
  struct Recalled {
    std::shared_ptr<const Walk> walk;
    Evidence evidence;
  };

  /// Empty unless the disk, where `paths` now lead, is as that walk found it.
  std::optional<Recalled> recall(const WalkStart& start, const PathMap& paths);
  void remember(const WalkStart& start, const IncludeWalk& walk, const Snapshot& snapshot,
                const BlobDigest& digest);

 private:
  // Weighed in paths, with room for the largest table.
  LruCache<WalkStart::Key, std::shared_ptr<const Walk>> walks_{limits::table_entries};
};

}  // namespace kiln
