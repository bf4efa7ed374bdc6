#pragma once

#include <string>
#include <vector>

namespace kiln::worker {

/// From now on `getenv` finds only PWD, unless that is empty, and notes the names that it is asked.
/// `shell_directory` must last as long as the process.
void replace_environment(const std::string& shell_directory);
/// Sorted, and each name once.
std::vector<std::string> variables_asked_for();

}  // namespace kiln::worker
