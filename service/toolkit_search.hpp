#pragma once

#include <string>

#include "service/worker/messages.hpp"

namespace kiln {

/// `path` is a system install, a conda prefix, NVIDIA's pip wheels (a virtual environment, its
/// site-packages or a directory in that), or a libnvrtc or libnvJitLink in any of them.
Result<worker::ToolkitFiles> find_toolkit(const std::string& path);

/// The first of these that has a toolkit: `toolkit` beside the directory of `program`, CUDA_HOME,
/// CUDA_PATH, CONDA_PREFIX, VIRTUAL_ENV, /usr/local/cuda, /opt/cuda, /usr, KILN_NVRTC and
/// KILN_NVJITLINK.
Result<std::string> default_toolkit_path(const std::string& program);

}  // namespace kiln
