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

  /// Resolves `.` and `..` as a disk would. Null if no file is there.
  const Files::value_type* find(std::string_view path) const;
};

/// Resolves a relative path in a tree without links, whose files are the keys of a sorted map.
/// Empty if it leaves the tree, or passes through a directory that is not there.
template <class SortedFiles>
std::optional<std::string> resolve_in(const SortedFiles& files, std::string_view path) {
  std::string resolved;
  for (std::size_t slash = path.find('/'); slash != std::string_view::npos;
       slash = path.find('/')) {
    const std::string_view step = path.substr(0, slash);
    path.remove_prefix(slash + 1);
    if (step == "..") {
      const auto inside = files.lower_bound(resolved);
      if (resolved.empty() || inside == files.end() || !inside->first.starts_with(resolved)) {
        return std::nullopt;
      }
      resolved.resize(resolved.rfind('/', resolved.size() - 2) + 1);
    } else if (!step.empty() && step != ".") {
      resolved.append(step).append("/");
    }
  }
  return resolved.append(path);
}

}  // namespace kiln
