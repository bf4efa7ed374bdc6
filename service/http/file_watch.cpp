#include "service/http/file_watch.hpp"

#include <sys/stat.h>

#include <utility>

#include "core/base/sleep.hpp"
#include "core/base/text.hpp"

namespace kiln::http {

FileWatch::FileWatch(std::vector<std::string> paths) : paths_{std::move(paths)} {
  std::erase(paths_, "");
  first_stamp_ = stamp();
}

std::jthread FileWatch::start(std::function<void()> on_change) const {
  if (paths_.empty()) return {};
  return std::jthread{[this, on_change = std::move(on_change)](const std::stop_token& stop) {
    std::string reported = first_stamp_;
    std::string latest = first_stamp_;
    while (sleep_unless_stopped(std::chrono::seconds{1}, stop)) {
      const std::string before = std::exchange(latest, stamp());
      if (latest == before && std::exchange(reported, latest) != latest) on_change();
    }
  }};
}

std::string FileWatch::stamp() const {
  std::string stamps;
  for (const std::string& path : paths_) {
    // A pipe, as from `--tokens <(...)`, cannot be read twice, so it never counts as changed.
    if (struct stat file{}; ::stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode)) {
      stamps += fmt::format("{} {} {} {} {}", file.st_dev, file.st_ino, file.st_size,
                            file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
    }
    stamps += '\n';
  }
  return stamps;
}

}  // namespace kiln::http
