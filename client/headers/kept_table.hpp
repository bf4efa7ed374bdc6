#pragma once

#include <optional>
#include <set>

#include "client/headers/snapshot.hpp"

namespace kiln {

/// A snapshot's file table, kept for later requests. Checking it takes at most a `stat` for each
/// path, far less than making it again.
struct KeptTable {
  /// A smaller table is as quick to make as to check, and travels with its request.
  static constexpr std::size_t fewest_paths = 32;

  KeptTable(const Snapshot& snapshot, const BlobDigest& table_digest, std::set<std::string> names);

  /// Empty unless the disk, where `paths` now lead, is as the snapshot found it.
  std::optional<Evidence> check(const PathMap& paths) const;

  FileTable table;
  BlobDigest digest;                     ///< Of the encoded table.
  std::set<std::string> names_included;  ///< As in `IncludeWalk`.
  Identities identities;
  std::vector<std::string> denied;
  // The evidence, under the paths that the compiler sees.
  Listings listings;
  Stamps stamps;
  std::map<std::string, std::shared_ptr<const Stamps>> directories;
};

/// A table that is true of the disk now.
struct RecalledTable {
  std::shared_ptr<const KeptTable> kept;
  Evidence evidence;
};

}  // namespace kiln
