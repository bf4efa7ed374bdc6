#pragma once

#include <memory>
#include <optional>
#include <string>

#include "client/files/snapshot.hpp"
#include "core/lru_cache.hpp"
#include "core/protocol.hpp"

namespace kiln {

using WalkKey = Digest<struct OfWalkStart>;

/// Equal for compiles whose walks start alike, as those of one program's kernels mostly do.
/// `options` has the paths that the compiler sees.
WalkKey walk_key(const protocol::CompileInputs& inputs, const CompileOptions& options);

/// The file tables of recent walks. Checking one takes a `stat` for each path, which is a fraction
/// of walking again. Safe to share between threads.
class RecentWalks {
 public:
  struct Walk {
    FileTable table;
    BlobDigest digest;        ///< Of the encoded table.
    Snapshot::Stamps stamps;  ///< Those of one directory together.
  };
  struct Repeat {
    std::shared_ptr<const Walk> walk;
    Evidence evidence;
  };

  /// Empty unless the disk, where `paths` now lead, is as that walk found it.
  std::optional<Repeat> recall(const WalkKey& key, const PathMap& paths);
  void remember(const WalkKey& key, const Snapshot& snapshot, const BlobDigest& digest);

 private:
  LruCache<WalkKey, std::shared_ptr<const Walk>> walks_{32768};  // Weighed in paths.
};

}  // namespace kiln
