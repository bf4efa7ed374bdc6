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

using WalkTopic = Digest<struct OfWalk>;

/// Follows includes through the caller's files the way that NVRTC searches for them, and so fills
/// a snapshot. It alone decides which files the service gets to see.
class IncludeWalk {
 public:
  /// `options` has the paths that the compiler sees. `headers` may be null. All must outlive this.
  IncludeWalk(Snapshot& snapshot, const PathMap& paths, const CompileOptions& options,
              const Headers::Content* headers);

  void start(std::string_view source, std::span<const protocol::NamedHeader> named_headers);

  /// Answers for a path that the service asks about: truly if the source and options can lead
  /// there, and else that it is withheld. False if the table had the answer already.
  bool answer(const std::string& path);

  /// Equal for walks that the service will likely ask the same of. Empty if it will ask nothing.
  std::optional<WalkTopic> topic() const;
  /// The names of the macros that could have led it elsewhere.
  const MacroTable::Words& macros_consulted() const { return macros_.consulted(); }
  /// What it has searched for, as the `#include` lines have it.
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
  void follow_other_routes(const std::string& path);
  bool may_tell(const std::string& path) const;

  Snapshot& snapshot_;
  const PathMap& paths_;
  const CompileOptions& options_;
  const Headers::Content* headers_;
  std::vector<std::string> search_path_;
  std::unordered_set<std::string_view> include_directories_;  // With no slash at the end.
  std::deque<Directives> texts_;  // Of the options, the source and the named headers.
  std::unordered_set<std::string> named_headers_;

  std::vector<Visit> stack_;
  std::vector<Visit> entered_;
  std::unordered_set<std::string> entered_paths_;
  // The search path gives the same for a name each time. By `#include`, and by `#include_next`.
  std::array<std::unordered_set<std::string>, 2> searched_;
  // A file in one directory has the same includes by every route, and `..` makes routes without
  // end. So only the first is followed until the service shows that the compiler took another.
  std::set<std::pair<Inode, Inode>> entered_files_;
  std::vector<Visit> other_routes_;

  MacroTable macros_;
  std::size_t entered_into_macros_ = 0;
  std::size_t entered_into_conditions_ = 0;
  bool has_computed_include_ = false;
  std::set<std::string> names_included_;
  std::set<std::string> names_not_found_;
};

}  // namespace kiln
