#include "service/toolkits/toolkit_search.hpp"

#include "core/base/text.hpp"
#include "core/toolkit/installs.hpp"
#include "core/toolkit/packages.hpp"

namespace kiln {
namespace {

namespace fs = std::filesystem;

std::optional<worker::ToolkitFiles> files_under(const fs::path& directory) {
  for (const Directories& roots : possible_roots(directory)) {
    worker::ToolkitFiles files{.directory = directory,
                               .nvrtc = find_library(roots, "libnvrtc.so"),
                               .builtins = find_library(roots, "libnvrtc-builtins.so"),
                               .linker = {.nvjitlink = find_library(roots, "libnvJitLink.so"),
                                          .nvfatbin = find_library(roots, "libnvfatbin.so"),
                                          .device_runtime = find_library(roots, "libcudadevrt.a")},
                               .include_directories = include_directories(roots),
                               .roots = {roots.begin(), roots.end()}};
    if (!files.nvrtc.empty() || !files.linker.nvjitlink.empty()) return files;
  }
  return std::nullopt;
}

std::optional<worker::ToolkitFiles> files_around(const fs::path& library) {
  const fs::path root = library_root(library);
  auto files = files_under(root).value_or(worker::ToolkitFiles{.directory = root});

  const std::string name = library.filename();
  if (name.starts_with("libnvJitLink")) {
    files.linker.nvjitlink = library;
  } else if (name.starts_with("libnvrtc")) {
    // If the root has another NVRTC, the builtins that were found may belong to that one.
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
  if (error) {
    return Error{ErrorCode::no_toolkit,
                 fmt::format("cannot use the toolkit {}: {}; correct --toolkit or KILND_TOOLKIT",
                             quote(path), error.message())};
  }
  if (auto files = fs::is_directory(real) ? files_under(real) : files_around(real)) return *files;
  return Error{ErrorCode::no_toolkit, fmt::format("{} has no libnvrtc and no libnvJitLink; {}",
                                                  quote(path), advice_on_no_toolkit)};
}

Result<std::string> first_toolkit_in(std::span<const std::string> places,
                                     const std::function<bool(const std::string&)>& is_loaded) {
  for (const std::string& place : places) {
    if (is_loaded(place) || find_toolkit(place)) return place;
    // Trying the next place would silently use another compiler than the caller's.
    if (std::error_code unreadable; !fs::exists(place, unreadable)) {
      return Error{ErrorCode::no_toolkit,
                   fmt::format("the service cannot see {}; if it runs in another container, give "
                               "this one its own KILN_HOME",
                               quote(place))};
    }
  }
  return Error{ErrorCode::no_toolkit,
               fmt::format("found no CUDA toolkit in {}; {}", printable(join(places, ", ")),
                           advice_on_no_toolkit)};
}

}  // namespace kiln
