#pragma once

#include "client/headers/home_notes.hpp"
#include "client/headers/recent_walks.hpp"

namespace kiln {

/// The paths that earlier compiles looked up. A walk follows every branch of every `#if`, and
/// finds several times as many. A compile that starts as an earlier one did, on unchanged files,
/// needs only these in its table, and no walk. If that is wrong, the service asks for the rest.
///
/// Other processes get the paths alone, and hash the files for themselves. Safe to share between
/// threads.
class PastReads {
 public:
  using Key = Digest<struct OfPastReads>;

  /// With an empty `home`, nothing goes to the disk. `reader` must outlive this.
  PastReads(const std::string& home, HeaderReader& reader)
      : reader_{reader}, notes_{home, "reads"} {}

  /// Covers all that steers the preprocessor up to the last include. Empty if there is none.
  static std::optional<Key> key_of(const protocol::CompileInputs& inputs,
                                   const CompileOptions& options, const WalkStart& start);

  std::optional<RecalledTable> recall(const Key& key, const PathMap& paths);
  /// `sent` is the table that the compile had, and `read` what it looked up. Gives the table of
  /// those, unless the disk has changed meanwhile.
  std::optional<RecalledTable> remember(const Key& key, const PathMap& paths, const FileTable& sent,
                                        const std::set<std::string>& names_included,
                                        std::vector<std::string> read);

 private:
  struct Note {
    std::vector<std::string> paths;
    std::vector<std::string> names_included;
    BlobDigest table;
  };

  std::optional<RecalledTable> look_up(const Note& note, const PathMap& paths);
  void keep_in_memory(const Key& key, const RecalledTable& table);

  HeaderReader& reader_;
  HomeNotes<Key, Note> notes_;
  LruCache<Key, std::shared_ptr<const KeptTable>> tables_{limits::table_entries};  // In paths.
};

}  // namespace kiln
