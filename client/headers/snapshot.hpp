#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "client/headers/disk.hpp"
#include "client/headers/listing.hpp"
#include "client/headers/path_map.hpp"
#include "core/source/file_table.hpp"

namespace kiln {

using Stamps = std::vector<std::pair<std::string, Stamp>>;
using Listings = std::map<std::string, std::shared_ptr<const Listing>, std::less<>>;
using Identities = std::map<Inode, std::uint32_t>;

/// The stamps and listings that a `Snapshot` was made from. While they are unchanged on disk, the
/// snapshot is still true.
class Evidence {
 public:
  void add(std::string path, const Stamp& stamp);
  /// Settled stamps by their names in one directory. Quicker to add, to copy and to check.
  void add_inside(std::string directory, std::shared_ptr<const Stamps> stamps);
  void add_listing(std::string directory, std::shared_ptr<const Listing> listing);
  /// Makes `still_holds` false, for when a change might not show in any stamp.
  void invalidate() { is_valid_ = false; }

  bool is_valid() const { return is_valid_; }
  bool still_holds() const;
  std::size_t size() const { return size_ + listed_names_; }

 private:
  Stamps stamps_;
  std::vector<std::pair<std::string, std::shared_ptr<const Stamps>>> directories_;
  std::vector<std::pair<std::string, std::shared_ptr<const Listing>>> listings_;
  std::size_t size_ = 0;
  std::size_t listed_names_ = 0;
  bool is_valid_ = true;
};

/// What the caller's disk held at each path that was looked up, as a file table. Paths are as the
/// compiler sees them, and each is looked up once.
class Snapshot {
 public:
  /// Both must outlive the snapshot.
  Snapshot(HeaderReader& reader, const PathMap& paths, Depth depth = Depth::directives)
      : reader_{reader}, paths_{paths}, depth_{depth} {}

  /// Null if there is no header, or none that can be sent. Valid while the snapshot lives.
  const ScannedFile* look_up(const std::string& path);
  /// `reason` completes "the client did not send it: ".
  void withhold(const std::string& path, std::string reason);
  const Stamp& directory_stamp(const std::string& directory);

  const PathMap& paths() const { return paths_; }
  const FileTable& table() const { return table_; }
  /// The files that were found, each with its `FileState::identity`.
  const Identities& identities() const { return identities_; }
  const Evidence& evidence() const { return evidence_; }
  /// The evidence, under the paths that the compiler sees.
  const Stamps& stamps() const { return stamps_; }
  const Listings& listings() const { return listings_; }
  const std::map<std::string, std::string>& reasons_withheld() const { return reasons_; }

  /// The paths that count as absent because the caller may not read them.
  const std::vector<std::string>& denied() const { return denied_; }

  bool has(const BlobDigest& digest) const { return path_of_.contains(digest); }
  /// Needs `has(digest)`. Empty if the file has changed since it was looked up.
  std::optional<std::string> bytes(const BlobDigest& digest) const;

 private:
  /// `path` or a directory above it, if a listing shows that it is not there.
  std::optional<std::string> missing_from_listings(std::string_view path) const;
  void add_absence(const std::string& path);
  void count_absence_in(const std::string& directory);
  void add_denial(const std::string& path);

  HeaderReader& reader_;
  const PathMap& paths_;
  const Depth depth_;
  FileTable table_;
  Evidence evidence_;
  Stamps stamps_;
  Listings listings_;
  std::unordered_map<std::string, std::size_t> absences_;  // By directory.
  std::unordered_map<std::string, std::shared_ptr<const ScannedFile>> files_;
  std::unordered_map<std::string, Stamp> directories_;
  std::unordered_map<BlobDigest, std::string> path_of_;
  Identities identities_;
  std::map<std::string, std::string> reasons_;
  std::vector<std::string> denied_;
};

}  // namespace kiln
