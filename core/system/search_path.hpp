#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace kiln {

/// Whether the path leads to a regular file that this process may run.
bool is_program(const std::filesystem::path& path);

/// The programs of that name in the directories of PATH, in order. A name with a slash is a path.
std::vector<std::filesystem::path> programs_on_path(std::string_view name);

}  // namespace kiln
