#pragma once

// Where NVIDIA's libraries are installed.

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/protocol/protocol.hpp"

namespace kiln::dropin {

using Directories = std::vector<std::filesystem::path>;

/// A library that has a drop-in.
struct Library {
  std::string_view title;
  std::string_view stem;               ///< Its soname without the major version.
  std::string_view wheel;              ///< Its directory under `nvidia` in CUDA 12's wheels.
  const char* variable;                ///< May have the path of the program's copy.
  std::array<const char*, 2> symbols;  ///< Every version defines one of these.
  const char* version_function;
  protocol::LibraryInfo protocol::ToolkitInfo::* part;
};

inline constexpr Library nvrtc{"NVRTC",
                               "libnvrtc.so.",
                               "cuda_nvrtc",
                               "KILN_NVRTC",
                               {"nvrtcCreateProgram", "nvrtcVersion"},
                               "nvrtcVersion",
                               &protocol::ToolkitInfo::nvrtc};
inline constexpr Library nvjitlink{"nvJitLink",
                                   "libnvJitLink.so.",
                                   "nvjitlink",
                                   "KILN_NVJITLINK",
                                   {"nvJitLinkCreate", "__nvJitLinkCreate_12_0"},
                                   "nvJitLinkVersion",
                                   &protocol::ToolkitInfo::nvjitlink};
/// In the order in which NVIDIA's Python packages try them.
constexpr std::array majors{"13", "12"};
/// The name of any directory that holds drop-ins.
constexpr std::string_view dropin_folder = "kiln";

/// Empty if it is not set.
std::string variable(const char* name);

/// Where NVIDIA's wheels put the library, if they are installed in `site_packages`.
Directories wheel_directories(const Library& library, const std::filesystem::path& site_packages);
/// Where the loader's cache has libraries whose names start with `prefix`, the preferred first.
Directories cached_directories(std::string_view prefix);
/// Those of CUDA_HOME, CUDA_PATH and /usr/local/cuda.
Directories toolkit_directories();

/// Whether the path names one of Kiln's libraries for LD_PRELOAD, of any release.
bool is_dropin(std::string_view file);
/// False for a missing file, a drop-in and a toolkit's link stub.
bool is_real_library(const std::filesystem::path& file);

}  // namespace kiln::dropin
