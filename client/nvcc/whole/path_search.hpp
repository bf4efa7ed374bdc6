#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kiln::nvcc {

/// Follows one process's probes along its PATH. Callers with different PATHs can share a result if
/// its read set says what a search found, and not in which directories it failed.
class PathSearch {
 public:
  /// `directories` is the process's PATH, in which nvcc may have put its own before the caller's.
  explicit PathSearch(std::string_view directories = {});

  /// False if PATH was changed in another way, so that its whole value counts.
  bool ends_with_callers() const { return ends_with_callers_; }
  /// Takes the next probe. True if it searches one of the caller's directories.
  bool follow(std::string_view path);

 private:
  std::vector<std::string> directories_;
  bool ends_with_callers_ = false;
  std::size_t first_of_callers_ = 0;
  std::string name_;
  std::size_t position_ = 0;  // Where `name_` was last looked for.
};

}  // namespace kiln::nvcc
