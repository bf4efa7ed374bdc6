#pragma once

#include <sys/stat.h>

#include <string>
#include <vector>

namespace kiln {

/// Notices writes into libraries that a process has loaded, which change the code that it runs.
/// Removing a library, or renaming another over it, is harmless: the process keeps the old content.
class OverwriteDetector {
 public:
  /// Files that do not exist are left out.
  explicit OverwriteDetector(const std::vector<std::string>& paths);

  bool were_overwritten() const;

 private:
  std::vector<std::pair<std::string, struct stat>> files_;
};

}  // namespace kiln
