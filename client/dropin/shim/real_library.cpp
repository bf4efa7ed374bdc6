#include "client/dropin/shim/real_library.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <ranges>
#include <set>
#include <span>

#include "client/dropin/shim/lasting.hpp"
#include "core/files.hpp"
#include "core/paths.hpp"
#include "core/text.hpp"

namespace kiln::dropin {
namespace {

namespace fs = std::filesystem;
using Files = std::vector<fs::path>;

struct LoadedObject {
  std::string path;  ///< Empty for the program.
  bool needs_us = false;
};

bool needs_us(const dl_phdr_info& object) {
  // NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as integers.
  const char* strings = nullptr;
  std::vector<std::size_t> needed;
  for (const auto& segment : std::span{object.dlpi_phdr, object.dlpi_phnum}) {
    if (segment.p_type != PT_DYNAMIC) continue;
    const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(object.dlpi_addr + segment.p_vaddr);
    // The loader relocates the entries in place, unless they are read-only.
    const ElfW(Addr) base = (segment.p_flags & PF_W) != 0 ? 0 : object.dlpi_addr;
    for (; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_NEEDED) needed.push_back(entry->d_un.d_val);
      if (entry->d_tag == DT_STRTAB) strings = reinterpret_cast<char*>(base + entry->d_un.d_ptr);
    }
  }
  // NOLINTEND(performance-no-int-to-ptr)
  return strings &&
         std::ranges::any_of(needed, [&](auto at) { return strings + at == own_soname(); });
}

std::vector<LoadedObject> loaded_objects() {
  std::vector<LoadedObject> objects;
  const auto visit = [](dl_phdr_info* object, std::size_t, void* list) {
    static_cast<decltype(objects)*>(list)->push_back({object->dlpi_name, needs_us(*object)});
    return 0;
  };
  ::dl_iterate_phdr(visit, &objects);
  return objects;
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

/// In the order in which the program would have come to them.
Files candidates(const Library& kind) {
  const std::vector<LoadedObject> objects = loaded_objects();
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
    if (object.needs_us) add(search_path_of(object.path));
  }
  if (is_python) add_if_ours(variable(kind.variable));
  add(search_path_of(""));
  add(cached_directories(own_soname()));
  add_if_ours(variable(kind.variable));
  add(toolkit_directories());
  return files;
}

/// A copy of this drop-in outside its usual folder must not be taken for the real library.
bool is_this_dropin(const fs::path& file) {
  Dl_info self{};
  std::error_code ignored;
  return ::dladdr(own_soname().data(), &self) != 0 && fs::equivalent(file, self.dli_fname, ignored);
}

}  // namespace

const RealLibrary& RealLibrary::get() {
  static constinit Lasting<RealLibrary> library;
  return library.get([] { return std::make_unique<RealLibrary>(); });
}

RealLibrary::RealLibrary() : kind_{own_soname().starts_with(nvrtc.stem) ? nvrtc : nvjitlink} {
  for (const fs::path& file : candidates(kind_)) {
    if (!is_real_library(file) || is_this_dropin(file)) continue;
    // As with the loader, a file that cannot be loaded does not end the search.
    if (const auto opened = SharedLibrary::open(file)) {
      std::error_code ignored;
      library_ = *opened;
      path_ = fs::canonical(file, ignored);
      build_id_ = opened->build_id();
      return;
    }
  }
  tell(concat("cannot find NVIDIA's ", own_soname(), "; set ", kind_.variable, " to its path"));
}

std::string RealLibrary::oldest_name(std::string_view name) {
  return concat("__", name, '_', own_soname().substr(own_soname().rfind('.') + 1), "_0");
}

void tell(std::string_view text) {
  write_all(STDERR_FILENO, concat("kiln: ", printable(text), '\n'));
}

}  // namespace kiln::dropin
