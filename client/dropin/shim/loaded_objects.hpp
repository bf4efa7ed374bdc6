#pragma once

#include <string>
#include <vector>

namespace kiln::dropin {

/// The program, or a library that it has loaded.
struct LoadedObject {
  std::string path;                 ///< Empty for the program.
  std::vector<std::string> needed;  ///< The libraries that it was linked against, by soname.
  bool holds_address = false;
};

/// In the order of loading. Each says whether `address` lies in it.
std::vector<LoadedObject> loaded_objects(const void* address = nullptr);

/// The path of the loaded library of that name if it defines `symbol` itself, and else empty.
std::string path_if_defines(const std::string& library, const char* symbol);

}  // namespace kiln::dropin
