#include "client/dropin/soname/search.hpp"

#include <dlfcn.h>

#include <ranges>
#include <set>

#include "client/dropin/shim/real_library.hpp"
#include "core/base/never_destroyed.hpp"
#include "core/base/text.hpp"
#include "core/source/paths.hpp"
#include "core/system/loaded_image.hpp"
#include "core/system/shared_library.hpp"
#include "core/toolkit/packages.hpp"

namespace kiln::dropin {
namespace {

namespace fs = std::filesystem;
using Files = std::vector<fs::path>;

const LibraryKind& own_kind() {
  return own_soname().starts_with(nvrtc.stem) ? nvrtc : nvjitlink;
}

/// The program, or a library that it has loaded. A copy, since a library may be unloaded any time.
struct LoadedObject {
  explicit LoadedObject(const LoadedImage& image) : path{image.path()} {
    const char* strings = image.table<const char>(DT_STRTAB);
    for (const auto& entry : image.entries()) {
      if (entry.d_tag == DT_NEEDED) needed.emplace_back(strings + entry.d_un.d_val);
    }
  }

  std::string path;                 ///< Empty for the program.
  std::vector<std::string> needed;  ///< The libraries that it was linked against, by soname.
};

std::string path_holding(const void* address) {
  Dl_info object{};
  return address && ::dladdr(address, &object) != 0 ? object.dli_fname : "";
}

/// The path of the library that defines `symbol` for the loaded `library`: itself, or one of
/// its direct or indirect dependencies. Empty if there is none.
std::string definer_for(const std::string& library, const char* symbol) {
  void* handle = library.empty() ? nullptr : ::dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (!handle) return {};
  std::string path = path_holding(::dlsym(handle, symbol));
  ::dlclose(handle);
  return path;
}

/// Where the loader looks on behalf of that object: its run paths, LD_LIBRARY_PATH, the system's.
Directories search_path_of(const std::string& object) {
  void* handle = ::dlopen(object.empty() ? nullptr : object.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (!handle) return {};
  Directories directories;
  Dl_serinfo size{};
  if (::dlinfo(handle, RTLD_DI_SERINFOSIZE, &size) == 0) {
    std::vector<Dl_serinfo> room(size.dls_size / sizeof size + 1, size);
    ::dlinfo(handle, RTLD_DI_SERINFO, room.data());
    for (const auto& entry : std::span{&room[0].dls_serpath[0], size.dls_cnt}) {
      directories.emplace_back(entry.dls_name);
    }
  }
  ::dlclose(handle);
  return directories;
}

/// The directories that extension modules were loaded from, and those above, which include every
/// site-packages that is in use. The newest module's come first: it is likely to be the caller.
Directories directories_above(const std::vector<LoadedObject>& objects) {
  Directories directories;
  std::set<std::string_view> seen;
  for (const LoadedObject& object : std::views::reverse(objects)) {
    for (auto above = parent_of(object.path); above.size() > 1; above = parent_of(above)) {
      if (seen.insert(above).second) directories.emplace_back(above);
    }
  }
  return directories;
}

/// Paths that NVIDIA's library may have, in the order in which the program would have tried them.
Files candidates(const LibraryKind& kind) {
  std::vector<LoadedObject> objects;
  for_each_image([&](const LoadedImage& image) { objects.emplace_back(image); });
  Files files;
  const auto add = [&](const Directories& directories) {
    for (const fs::path& directory : directories) files.push_back(directory / own_soname());
  };
  const auto add_if_ours = [&](const std::string& file) {
    if (base_name(file).starts_with(own_soname())) files.emplace_back(file);
  };

  for (const LoadedObject& object : objects) add_if_ours(object.path);
  // NVIDIA's Python packages look in wheels before they ask the loader.
  const bool is_python = ::dlsym(RTLD_DEFAULT, "Py_IsInitialized") != nullptr;
  for (const fs::path& directory : is_python ? directories_above(objects) : Directories{}) {
    add(wheel_directories(kind, directory));
  }
  for (const LoadedObject& object : objects) {
    if (contains(object.needed, own_soname())) add(search_path_of(object.path));
  }
  if (is_python) add_if_ours(environment_variable(kind.variable));
  add(search_path_of(""));
  add(cached_directories(own_soname()));
  add_if_ours(environment_variable(kind.variable));
  add(toolkit_directories());
  return files;
}

/// A copy of this drop-in outside its usual folder must not be taken for the real library.
bool is_this_dropin(const fs::path& file) {
  Dl_info self{};
  std::error_code ignored;
  return ::dladdr(own_soname().data(), &self) != 0 && fs::equivalent(file, self.dli_fname, ignored);
}

/// The path of NVIDIA's library if the code at `address` has a particular one: linked under another
/// name (as in a repaired wheel), built into its own file, or loaded by its host. Else empty.
std::string copy_linked_by(const void* address) {
  const auto caller = find_image([&](const LoadedImage& image) { return image.holds(address); });
  if (!caller) return {};
  std::vector<std::string> names = LoadedObject{*caller}.needed;
  names.emplace(names.begin(), caller->path());
  for (const std::string& name : names) {
    for (const char* symbol : own_kind().symbols) {
      const std::string path = definer_for(name, symbol);
      if (!path.empty()) return is_this_dropin(path) ? "" : path;
    }
  }
  // Code that does not import the symbol has it from `dlsym`, for a library that it named.
  const std::string_view strings{caller->table<const char>(DT_STRTAB), caller->value(DT_STRSZ)};
  for (const char* symbol : own_kind().symbols) {
    if (strings.find('\0' + std::string{symbol} + '\0') != std::string_view::npos) {
      return path_holding(::dlsym(RTLD_NEXT, symbol));
    }
  }
  return {};
}

/// Some of NVIDIA's wheels have no run path to the builtins, so NVRTC's user must load them.
void load_builtins(const RealLibrary& library) {
  std::ignore = SharedLibrary::open(fmt::format(
      "{}/libnvrtc-builtins.so.{}", parent_of(library.path()), to_string(library.version())));
}

/// Opens the first usable file. If there is none, warns, and gives a library without functions.
std::unique_ptr<RealLibrary> open_first(const Files& files) {
  for (const fs::path& file : files) {
    if (!is_real_library(file) || is_this_dropin(file)) continue;
    // As with the loader, a file that cannot be loaded does not end the search.
    if (const auto opened = SharedLibrary::open(file)) {
      std::error_code ignored;
      auto real = std::make_unique<RealLibrary>(
          own_kind(), fs::canonical(file, ignored), opened->build_id(),
          [library = *opened](const char* name) { return library.address_of(name); });
      if (&own_kind() == &nvrtc) load_builtins(*real);
      return real;
    }
  }
  const auto major = parse_number<std::uint32_t>(own_soname().substr(own_kind().stem.size()));
  const ToolkitPart& part = &own_kind() == &nvrtc ? parts::nvrtc : parts::nvjitlink;
  warn(fmt::format("cannot find NVIDIA's {}; set {} to its path, or run `pip install {}`",
                   own_soname(), own_kind().variable, wheel_of(part, major.value_or(0))));
  return std::make_unique<RealLibrary>(own_kind(), "", "", [](const char*) { return nullptr; });
}

/// A place in the program that has called the drop-in. They are few, and never destroyed.
struct CallSite {
  const void* address;
  const RealLibrary* library;
  const CallSite* next;
};

}  // namespace

const RealLibrary& RealLibrary::of_caller(const void* address) {
  static constinit std::atomic<const CallSite*> sites = nullptr;
  static constinit NeverDestroyed<RealLibrary> usual;
  for (const CallSite* site = sites; site; site = site->next) {
    if (site->address == address) return *site->library;
  }
  const std::string copy = copy_linked_by(address);
  const RealLibrary* library = copy.empty()
                                   ? &usual.get([] { return open_first(candidates(own_kind())); })
                                   : open_first({copy}).release();
  auto* site = new CallSite{address, library, sites};
  while (!sites.compare_exchange_weak(site->next, site)) {
  }
  return *library;
}

}  // namespace kiln::dropin
