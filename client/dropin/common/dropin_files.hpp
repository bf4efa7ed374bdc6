#pragma once

// How to tell Kiln's drop-ins from NVIDIA's libraries.

#include "core/system/environment.hpp"
#include "core/toolkit/installs.hpp"

namespace kiln::dropin {

using nvidia::nvjitlink;
using nvidia::nvrtc;

/// CUDA's major versions, in the order in which NVIDIA's Python packages try them.
constexpr std::array majors{"13", "12"};
/// The name of any directory that holds drop-ins.
constexpr std::string_view dropin_folder = "kiln";

/// Whether the path names one of Kiln's libraries for LD_PRELOAD, of any release.
bool is_dropin(std::string_view file);
/// False for a missing file, a drop-in and a toolkit's link stub.
bool is_real_library(const std::filesystem::path& file);

}  // namespace kiln::dropin
