#include "service/toolkits/toolkit_search.hpp"

#include <sys/utsname.h>

#include <filesystem>

#include "core/base/text.hpp"

namespace kiln {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

bool is_there(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(path, unreadable);
}

/// The entries whose names start with `prefix`, last in order (so, newest) first.
Paths entries(const fs::path& directory, std::string_view prefix) {
  Paths found;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator{directory, unreadable}) {
    if (entry.path().filename().native().starts_with(prefix)) found.push_back(entry.path());
  }
  std::ranges::sort(found, std::greater{});
  return found;
}

/// CUDA 12's wheels have a directory each under `nvidia`.
Paths separate_wheels(const fs::path& nvidia) {
  Paths roots;
  for (const char* wheel : {"cuda_nvrtc", "nvjitlink", "nvfatbin", "cuda_runtime", "cuda_cccl",
                            "cuda_nvcc", "curand"}) {
    roots.push_back(nvidia / wheel);
  }
  return roots;
}

/// The ways to read `directory` as a toolkit, likeliest first. Each is a list of directories that
/// have a `lib` or an `include`.
std::vector<Paths> layouts_of(const fs::path& directory) {
  std::vector<Paths> layouts;
  if (const auto siblings = separate_wheels(directory.parent_path());
      directory.parent_path().filename() == "nvidia" && contains(siblings, directory)) {
    layouts.push_back(siblings);
  }
  for (const fs::path& target : entries(directory / "targets", "")) layouts.push_back({target});
  layouts.push_back({directory});

  Paths wheel_homes{directory, directory / "nvidia"};
  for (const fs::path& python : entries(directory / "lib", "python3")) {
    wheel_homes.push_back(python / "site-packages/nvidia");
  }
  for (const fs::path& nvidia : wheel_homes) {
    for (const fs::path& merged : entries(nvidia, "cu1")) layouts.push_back({merged});
    layouts.push_back(separate_wheels(nvidia));
  }
  return layouts;
}

std::string find_library(const Paths& roots, std::string_view prefix) {
  utsname system{};
  ::uname(&system);
  const std::string multiarch = fmt::format("lib/{}-linux-gnu", std::string_view{system.machine});
  for (const fs::path& root : roots) {
    for (const std::string_view below : {"lib64", "lib", multiarch.c_str(), ""}) {
      const Paths found = entries(root / below, prefix);
      if (!found.empty() && is_there(found.front())) return found.front();
    }
  }
  return {};
}

std::vector<std::string> include_directories(const Paths& roots) {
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

worker::ToolkitFiles files_in(const Paths& roots) {
  return {.nvrtc = find_library(roots, "libnvrtc.so"),
          .builtins = find_library(roots, "libnvrtc-builtins.so"),
          .linker = {.nvjitlink = find_library(roots, "libnvJitLink.so"),
                     .nvfatbin = find_library(roots, "libnvfatbin.so"),
                     .device_runtime = find_library(roots, "libcudadevrt.a")},
          .include_directories = include_directories(roots),
          .roots = {roots.begin(), roots.end()}};
}

std::optional<worker::ToolkitFiles> files_under(const fs::path& directory) {
  for (const Paths& roots : layouts_of(directory)) {
    worker::ToolkitFiles files = files_in(roots);
    files.directory = directory;
    if (!files.nvrtc.empty() || !files.linker.nvjitlink.empty()) return files;
  }
  return std::nullopt;
}

std::optional<worker::ToolkitFiles> files_around(const fs::path& library) {
  fs::path root = library.parent_path();
  if (root.filename().native().ends_with("-linux-gnu")) root = root.parent_path();
  if (root.filename() == "lib" || root.filename() == "lib64") root = root.parent_path();
  auto files = files_under(root).value_or(worker::ToolkitFiles{.directory = root});

  const std::string name = library.filename();
  if (name.starts_with("libnvJitLink")) {
    files.linker.nvjitlink = library;
  } else if (name.starts_with("libnvrtc")) {
    // With another NVRTC beside it, the builtins that were found may be that one's.
    if (files.nvrtc.empty() || !fs::equivalent(files.nvrtc, library)) files.builtins.clear();
    files.nvrtc = library;
  } else {
    return std::nullopt;
  }
  return files;
}

}  // namespace

Result<worker::ToolkitFiles> find_toolkit(const std::string& path) {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  if (error)
    return Error{ErrorCode::no_toolkit, fmt::format("{}: {}", quote(path), error.message())};
  if (auto files = fs::is_directory(real) ? files_under(real) : files_around(real)) return *files;
  return Error{ErrorCode::no_toolkit,
               fmt::format("{} has no libnvrtc and no libnvJitLink", quote(path))};
}

Result<std::string> first_toolkit_in(std::span<const std::string> places,
                                     const std::function<bool(const std::string&)>& is_loaded) {
  for (const std::string& place : places) {
    if (is_loaded(place) || find_toolkit(place)) return place;
    // Going on would put another compiler in the place of the one that is meant.
    if (!is_there(place)) {
      return Error{ErrorCode::no_toolkit,
                   fmt::format("the service cannot see {}; if it runs in another container, give "
                               "this one its own KILN_HOME",
                               quote(place))};
    }
  }
  return Error{
      ErrorCode::no_toolkit,
      fmt::format("found no CUDA toolkit in {}; set CUDA_HOME, or give kilnd --toolkit DIR",
                  printable(join(places, ", ")))};
}

}  // namespace kiln
