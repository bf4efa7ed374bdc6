#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kiln::dropin {

/// The program, or a library that it has loaded.
struct LoadedObject {
  std::string path;                 ///< Empty for the program.
  std::vector<std::string> needed;  ///< The libraries that it was linked against, by soname.
  bool holds_address = false;
  /// Those that it imports or exports, each between two NULs. Valid while it stays loaded.
  std::string_view symbols;
};

/// In the order of loading. Each says whether `address` lies in it.
std::vector<LoadedObject> loaded_objects(const void* address = nullptr);

/// The path of the library that defines `symbol` for the loaded one of that name: itself, or one
/// that it was linked against, however indirectly. Empty if there is none.
std::string definer_for(const std::string& library, const char* symbol);
/// The same among the libraries that were loaded globally, after the drop-in.
std::string global_definer(const char* symbol);

}  // namespace kiln::dropin
