#pragma once

#include <functional>
#include <span>
#include <string>

#include "service/worker/messages.hpp"

namespace kiln {

/// `path` is a system install, a conda prefix, NVIDIA's pip wheels (a virtual environment, its
/// site-packages or a directory in that), or a libnvrtc or libnvJitLink in any of them.
Result<worker::ToolkitFiles> find_toolkit(const std::string& path);

/// The first place that has a toolkit. A loaded toolkit counts even if its files are missing, as
/// they are during a reinstall.
Result<std::string> first_toolkit_in(std::span<const std::string> places,
                                     const std::function<bool(const std::string&)>& is_loaded);

}  // namespace kiln
