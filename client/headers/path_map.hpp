#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/options/compile_options.hpp"

namespace kiln {

/// The names under which one compile sees the caller's directories, and the way back.
///
/// The names are neutral, such as /kiln/source, so that a checkout elsewhere has the same key. If
/// the output records paths, the names are the real ones, after the caller's prefix map.
class PathMap {
 public:
  /// Rewrites the include directories and pre-includes of `options`. Each of `prefix_map` is
  /// "OLD=NEW"; the last that fits a directory renames it.
  static Result<PathMap> make(std::string_view source_path, CompileOptions& options,
                              std::span<const std::string> prefix_map);

  const std::string& program() const { return program_; }
  const std::string& working_directory() const { return roots_.front().seen; }

  /// The caller's path for one that the compiler sees. Relative if the caller's directory was.
  std::string real(std::string_view seen) const;
  /// The innermost renamed directory that holds `seen`. Empty if there is none.
  std::string_view root_of(std::string_view seen) const;
  /// A log or a message with the caller's names for the directories.
  std::string with_real_paths(std::string_view text) const;

 private:
  struct Root {
    std::string seen;
    std::string real;
  };

  /// The innermost root that holds `seen`. Of several with one name, the first.
  const Root* find_root(std::string_view seen) const;
  Result<void> check_unambiguous() const;

  std::vector<Root> roots_;                                  // The working directory first.
  std::map<std::string, std::size_t, std::less<>> by_name_;  // Positions in `roots_`.
  std::size_t longest_name_ = 0;
  std::string program_;
};

}  // namespace kiln
