#include "service/pool/overwrite_detector.hpp"

#include <algorithm>

namespace kiln {

OverwriteDetector::OverwriteDetector(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    if (struct stat status{}; ::stat(path.c_str(), &status) == 0) files_.emplace_back(path, status);
  }
}

bool OverwriteDetector::were_overwritten() const {
  return std::ranges::any_of(files_, [](const auto& file) {
    const auto& [path, then] = file;
    struct stat now{};
    if (::stat(path.c_str(), &now) != 0) return false;
    // By ctime, since `cp -p` puts mtime back. A new hard link thus costs a needless restart.
    return now.st_dev == then.st_dev && now.st_ino == then.st_ino &&
           (now.st_ctim.tv_sec != then.st_ctim.tv_sec ||
            now.st_ctim.tv_nsec != then.st_ctim.tv_nsec);
  });
}

}  // namespace kiln
