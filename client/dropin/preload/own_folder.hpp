#pragma once

#include <dlfcn.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstring>

namespace kiln::dropin {

/// The path of `name`, from the folder of the library that this code is in.
inline std::array<char, PATH_MAX> in_own_folder(const char* name) {
  Dl_info self{};
  ::dladdr(reinterpret_cast<void*>(&in_own_folder), &self);
  const auto folder_size = static_cast<int>(::basename(self.dli_fname) - self.dli_fname);
  std::array<char, PATH_MAX> path{};
  std::snprintf(path.data(), path.size(), "%.*s%s", folder_size, self.dli_fname, name);
  return path;
}

}  // namespace kiln::dropin
