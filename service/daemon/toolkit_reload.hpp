#pragma once

#include <functional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "kiln/result.hpp"
#include "service/daemon/settings.hpp"

namespace kiln {

using ChooseToolkits = std::function<Result<void>(const std::vector<std::string>& paths)>;

/// A thread that calls `choose` with the toolkits of the configuration file whenever that file
/// changes, and retries if `choose` fails. `arguments` are kilnd's, and must outlive the thread.
std::jthread follow_toolkit_setting(const Settings& settings,
                                    std::span<const char* const> arguments, ChooseToolkits choose);

}  // namespace kiln
