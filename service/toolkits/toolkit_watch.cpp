#include "service/toolkits/toolkit_watch.hpp"

#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "compiler/header_pack.hpp"
#include "core/base/codec.hpp"
#include "core/source/paths.hpp"

namespace kiln {

namespace fs = std::filesystem;

ToolkitWatch::ToolkitWatch() : inotify_{::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)} {}

// Each path is watched before it is read, so no change falls between the two.
ToolkitWatch::Stamp ToolkitWatch::stamp_and_watch(const std::string& path,
                                                  const worker::ToolkitFiles& files) {
  KeyBuilder stamp;
  stamp.add("layout", encode(files));
  if (std::error_code absent; fs::is_symlink(path, absent)) watch(path, IN_DONT_FOLLOW);
  for (const std::string& root : files.roots) {
    if (!watch(root)) watch(std::string{parent_of(root)});
    watch(root + "/include");
  }
  for (const std::string& library : {files.nvrtc, files.builtins, files.linker.nvjitlink,
                                     files.linker.nvfatbin, files.linker.device_runtime}) {
    watch(library);
    watch(std::string{parent_of(library)});
    stamp.add(library, stamp_of(library));
  }
  const auto add_header = [&](const fs::directory_entry& entry) {
    if (entry.is_symlink() || entry.is_directory()) watch(entry.path());
    if (!entry.is_directory()) stamp.add(entry.path().native(), stamp_of(entry.path()));
  };
  for (const std::string& directory : files.include_directories) {
    try {
      visit_toolkit_headers(directory, add_header);
    } catch (const fs::filesystem_error& error) {
      stamp.add("unreadable", error.what());
    }
  }
  return stamp.finish<Stamp>();
}

bool ToolkitWatch::has_seen_change() const {
  int unread = 0;
  return ::ioctl(inotify_.get(), FIONREAD, &unread) == 0 && unread > 0;
}

void ToolkitWatch::forget_changes() {
  std::array<char, 64 << 10> events{};
  while (::read(inotify_.get(), events.data(), events.size()) > 0) {
  }
}

bool ToolkitWatch::watch(const std::string& path, std::uint32_t flags) {
  constexpr std::uint32_t changes =
      IN_MODIFY | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE | IN_DELETE_SELF | IN_MOVE_SELF;
  if (::inotify_add_watch(inotify_.get(), path.c_str(), changes | flags) >= 0) return true;
  if (errno == ENOSPC || errno == EBADF) is_complete_ = false;
  return errno != ENOENT;
}

}  // namespace kiln
