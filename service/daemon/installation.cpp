#include "service/daemon/installation.hpp"

#include <sys/stat.h>

#include "core/base/text.hpp"

namespace kiln {

Installation::Installation(std::filesystem::path worker)
    : kilnd_{std::filesystem::read_symlink("/proc/self/exe")},
      worker_{std::move(worker)},
      first_stamp_{stamp()} {}

// Leaves out st_ctime, which moves whenever a package manager makes another hard link.
std::string Installation::stamp() const {
  std::string stamp;
  for (const auto& path : {kilnd_, worker_}) {
    struct stat file{};
    ::stat(path.c_str(), &file);
    stamp += fmt::format("{} {} ", file.st_ino, file.st_mtime);
  }
  return stamp;
}

}  // namespace kiln
