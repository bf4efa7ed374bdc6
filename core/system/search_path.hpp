#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace kiln {

/// Whether the path leads to a regular file that this process may run.
bool is_program(const std::filesystem::path& path);

/// The first file of that name in the directories of PATH that is wanted, or else empty. A name
/// with a slash is a path.
std::string find_on_path(std::string_view name,
                         bool (*is_wanted)(const std::filesystem::path&) = is_program);

}  // namespace kiln
