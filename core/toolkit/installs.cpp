#include "core/toolkit/installs.hpp"

#include <sys/utsname.h>

#include "core/base/codec.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/source/paths.hpp"
#include "core/system/environment.hpp"

namespace kiln {
namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(path, unreadable);
}

/// The entries whose names start with `prefix`, last in order (so, newest) first.
std::vector<fs::path> entries(const fs::path& directory, std::string_view prefix) {
  std::vector<fs::path> found;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator{directory, unreadable}) {
    if (entry.path().filename().native().starts_with(prefix)) found.push_back(entry.path());
  }
  std::ranges::sort(found, std::greater{});
  return found;
}

/// CUDA 12's wheels have a directory each under `nvidia`.
Directories separate_wheels(const fs::path& nvidia) {
  Directories roots;
  for (const char* wheel : {"cuda_nvrtc", "nvjitlink", "nvfatbin", "cuda_runtime", "cuda_cccl",
                            "cuda_nvcc", "curand"}) {
    roots.push_back(nvidia / wheel);
  }
  return roots;
}

}  // namespace

std::vector<Directories> possible_roots(const fs::path& directory) {
  std::vector<Directories> layouts;
  if (const auto siblings = separate_wheels(directory.parent_path());
      directory.parent_path().filename() == "nvidia" && contains(siblings, directory)) {
    layouts.push_back(siblings);
  }
  for (const fs::path& target : entries(directory / "targets", "")) layouts.push_back({target});
  layouts.push_back({directory});

  Directories wheel_homes{directory, directory / "nvidia"};
  for (const fs::path& python : entries(directory / "lib", "python3")) {
    wheel_homes.push_back(python / "site-packages/nvidia");
    wheel_homes.push_back(python / "dist-packages/nvidia");  // Debian's name for it.
  }
  for (const fs::path& nvidia : wheel_homes) {
    for (const fs::path& merged : entries(nvidia, "cu1")) layouts.push_back({merged});
    layouts.push_back(separate_wheels(nvidia));
  }
  return layouts;
}

fs::path library_root(const fs::path& library) {
  fs::path root = library.parent_path();
  if (root.filename().native().ends_with("-linux-gnu")) root = root.parent_path();
  if (root.filename() == "lib" || root.filename() == "lib64") root = root.parent_path();
  return root;
}

std::string find_library(const Directories& roots, std::string_view prefix) {
  utsname system{};
  ::uname(&system);
  const std::string multiarch = fmt::format("lib/{}-linux-gnu", std::string_view{system.machine});
  for (const fs::path& root : roots) {
    for (const std::string_view below : {"lib64", "lib", multiarch.c_str(), ""}) {
      const auto found = entries(root / below, prefix);
      if (!found.empty() && is_there(found.front())) return found.front();
    }
  }
  return {};
}

std::vector<std::string> include_directories(const Directories& roots) {
  std::vector<std::string> directories;
  for (const fs::path& root : roots) {
    const fs::path include = root / "include";
    const auto has = [&](const char* name) { return is_there(include / name); };
    if (has("cuda_fp16.h") || has("cccl") || has("cuda/std") || has("crt") || has("curand.h")) {
      directories.push_back(include);
    }
  }
  return directories;
}

std::vector<std::string> find_programs(const fs::path& toolkit, std::string_view name) {
  std::error_code unreadable;
  fs::path top = fs::canonical(toolkit, unreadable);
  if (unreadable) return {};
  if (!fs::is_directory(top, unreadable)) top = library_root(top);
  // Programs are the same for all targets, so they lie above those.
  if (top.parent_path().filename() == "targets") top = top.parent_path().parent_path();

  std::vector<std::string> programs;
  for (const Directories& roots : possible_roots(top)) {
    for (const fs::path& root : roots) {
      for (const char* below : {"bin", "nvvm/bin", "lib/nvidia-cuda-toolkit/bin"}) {
        if (const fs::path program = root / below / name; is_there(program)) {
          programs.push_back(program);
        }
      }
    }
  }
  return programs;
}

Directories wheel_directories(const LibraryKind& kind, const fs::path& site_packages) {
  return {site_packages / "nvidia/cu13/lib", site_packages / "nvidia" / kind.wheel / "lib"};
}

// Parsed by hand, since the loader, if asked, would answer with the drop-in that it has loaded.
Directories cached_directories(std::string_view prefix) {
  // glibc's `cache_file_new` and `file_entry_new`.
  constexpr std::string_view magic = "glibc-ld.so.cache1.1";
  constexpr std::size_t header_size = 48;
  constexpr std::size_t entry_size = 24;
  constexpr std::size_t path_in_entry = 8;

  const auto file = read_file("/etc/ld.so.cache");
  if (!file || file->find(magic) == std::string::npos) return {};
  const std::string_view cache = std::string_view{*file}.substr(file->find(magic));
  const auto number_at = [&](std::size_t offset) {
    return decode<std::uint32_t>(cache.substr(std::min(offset, cache.size()), 4)).value_or(0);
  };
  const std::size_t count =
      std::min<std::size_t>(number_at(magic.size()), cache.size() / entry_size);

  Directories directories;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t offset = number_at(header_size + i * entry_size + path_in_entry);
    std::string_view path = cache.substr(std::min(offset, cache.size()));
    path = path.substr(0, path.find('\0'));
    if (base_name(path).starts_with(prefix)) directories.emplace_back(parent_of(path));
  }
  return directories;
}

Directories toolkit_directories() {
  Directories directories;
  for (const std::string& root :
       {environment_variable("CUDA_HOME"), environment_variable("CUDA_PATH"),
        std::string{"/usr/local/cuda"}}) {
    if (!root.empty()) directories.insert(directories.end(), {root + "/lib64", root + "/lib"});
  }
  return directories;
}

}  // namespace kiln
