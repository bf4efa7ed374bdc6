#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "kiln/result.hpp"

namespace kiln {

/// In-memory headers that behave like a directory.
struct HeaderTree {
  using Files = std::map<std::string, std::string>;  ///< From relative path to text.

  Files files;

  /// Brings the names into one form. Refuses those that are absolute, lead out of the tree, or
  /// name one file twice.
  static Result<HeaderTree> make(const Files& files);

  /// Adds the files of `upper`, which replace those with the same path. Copies no text.
  void overlay(HeaderTree upper);

  /// Resolves `.` and `..` as a disk would. Null if no file is there.
  const Files::value_type* find(std::string_view path) const;
};

/// Whether a key of the sorted map lies below `directory`, which ends with a slash.
template <class SortedFiles>
bool has_directory(const SortedFiles& files, const std::string& directory) {
  const auto inside = files.lower_bound(directory);
  return inside != files.end() && inside->first.starts_with(directory);
}

/// Resolves a relative path in a tree without links. Empty if it leaves the tree, or passes through
/// a directory that is not there.
template <class IsDirectory>
std::optional<std::string> resolve_path(std::string_view path, const IsDirectory& is_directory) {
  std::string resolved;
  for (std::size_t slash = path.find('/'); slash != std::string_view::npos;
       slash = path.find('/')) {
    const std::string_view step = path.substr(0, slash);
    path.remove_prefix(slash + 1);
    if (step == "..") {
      if (resolved.empty() || !is_directory(resolved)) return std::nullopt;
      resolved.resize(resolved.rfind('/', resolved.size() - 2) + 1);
    } else if (!step.empty() && step != ".") {
      resolved.append(step).append("/");
    }
  }
  return resolved.append(path);
}

/// The same, in a tree whose files are the keys of a sorted map.
template <class SortedFiles>
std::optional<std::string> resolve_in(const SortedFiles& files, std::string_view path) {
  return resolve_path(path, [&](const std::string& each) { return has_directory(files, each); });
}

}  // namespace kiln
