#pragma once

#include <array>
#include <deque>
#include <set>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "client/headers/header_content.hpp"
#include "client/headers/macro_table.hpp"
#include "client/headers/snapshot.hpp"
#include "core/protocol/protocol.hpp"

namespace kiln {

using AskedPathsKey = Digest<struct OfAskedPaths>;

/// Follows includes through the caller's files the way that NVRTC searches for them, and so fills
/// a snapshot. It alone decides which files the service gets to see.
class IncludeWalk {
 public:
  /// `options` has the paths that the compiler sees. All but `headers` must outlive this.
  IncludeWalk(Snapshot& snapshot, const PathMap& paths, const CompileOptions& options,
              const Headers& headers);

  void start(std::string_view source, std::span<const protocol::NamedHeader> named_headers);

  /// Adds a path that the service asks about to the table. It is marked as withheld unless the
  /// source and options can lead there. False if the table already had the path.
  bool answer(const std::string& path);

  /// Equal for walks that the service will likely ask the same of. Empty if it will ask nothing.
  std::optional<AskedPathsKey> asked_paths_key() const;
  /// The names of the macros that could have led the walk elsewhere.
  const MacroTable::Words& macros_consulted() const { return macros_.consulted(); }
  /// The names that were searched for, as written in the `#include` lines.
  const std::set<std::string>& names_included() const { return names_included_; }

 private:
  struct Visit {
    const Directives* directives;
    std::string directory;
    std::size_t next_include = 0;
    bool tests_headers = false;  // Through a macro in a condition.
  };

  void enter(const Directives& directives, std::string directory);
  void walk();
  void learn_macros();
  void follow_conditions();
  void search(const Include& include, const std::string& directory);
  bool try_name(const std::string& directory, const std::string& name);
  bool try_path(const std::string& path);
  const Directives* in_memory(const std::string& path) const;
  void follow_other_spellings(const std::string& path);
  bool may_disclose(const std::string& path) const;

  Snapshot& snapshot_;
  const PathMap& paths_;
  const CompileOptions& options_;
  const std::vector<Headers> layers_;
  std::vector<std::string> search_path_;
  std::unordered_set<std::string_view> include_directories_;  // With no slash at the end.
  std::deque<Directives> texts_;  // Of the options, the source and the named headers.
  std::unordered_set<std::string> named_headers_;

  std::vector<Visit> stack_;
  std::vector<Visit> entered_;
  std::unordered_set<std::string> entered_paths_;
  // Names already tried on the search path: for `#include`, and for `#include_next`.
  std::array<std::unordered_set<std::string>, 2> searched_;
  // With `..`, a file's path has endless spellings. Each gives the same
  // includes, so only the first is followed until the service asks about a path on another.
  std::set<std::pair<Inode, Inode>> entered_files_;
  std::vector<Visit> other_spellings_;

  MacroTable macros_;
  std::size_t entered_into_macros_ = 0;
  std::size_t entered_into_conditions_ = 0;
  bool has_computed_include_ = false;
  std::set<std::string> names_included_;
  std::set<std::string> names_not_found_;
};

}  // namespace kiln
