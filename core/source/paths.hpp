#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kiln {

/// The directories of the tree that the compiler sees. The client's go by these names so that a
/// checkout elsewhere is the same compile.
namespace neutral {
constexpr std::string_view root = "/kiln";
constexpr std::string_view source = "/kiln/source";
constexpr std::string_view working = "/kiln/cwd";
constexpr std::string_view headers = "/kiln/headers";  ///< The in-memory ones.
constexpr std::string_view mapped = "/kiln/mapped";  ///< Above the relative names of a prefix map.
constexpr std::string_view toolkit = "/kiln/toolkit";
constexpr std::string_view stand_ins = "/kiln/std";
}  // namespace neutral

// These work on the text alone: only a disk can tell what `..` means.

/// "a/b" for "a/b/c", "/" for "/c", and "" for "c".
std::string_view parent_of(std::string_view path);
std::string_view base_name(std::string_view path);
/// `path` itself if it is absolute, or `directory` is empty.
std::string join_path(std::string_view directory, std::string_view path);
/// What follows `directory` and a slash in `path`, if it starts with them.
std::optional<std::string_view> path_below(std::string_view directory, std::string_view path);

/// Without `.` steps and doubled slashes, which mean the same on every disk.
std::string tidy_path(std::string_view absolute_path);

/// With control characters and quotes, which break logs and ptxas's line tables, written as %XX.
std::string harmless_path(std::string_view path);

}  // namespace kiln
