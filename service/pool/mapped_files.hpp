#pragma once

#include <sys/stat.h>

#include <string>
#include <vector>

namespace kiln {

/// Files that a process has mapped. It keeps their old content if they are removed, or others are
/// renamed over them, but writing into them changes the code that it runs.
class MappedFiles {
 public:
  MappedFiles() = default;
  /// Paths that lead nowhere are left out.
  explicit MappedFiles(const std::vector<std::string>& paths);

  bool were_overwritten() const;

 private:
  std::vector<std::pair<std::string, struct stat>> files_;
};

}  // namespace kiln
