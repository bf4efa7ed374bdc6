#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kiln {

/// The directories that the compiler sees. A client's own directories get these neutral names, so
/// that the same sources in another checkout give the same key.
namespace neutral {
constexpr std::string_view root = "/kiln";
constexpr std::string_view source = "/kiln/source";
constexpr std::string_view working = "/kiln/cwd";
constexpr std::string_view headers = "/kiln/headers";  ///< In-memory headers.
constexpr std::string_view mapped = "/kiln/mapped";    ///< Root of a prefix map's relative names.
constexpr std::string_view toolkit = "/kiln/toolkit";
constexpr std::string_view stand_ins = "/kiln/std";
/// Starts the name of a temporary file of nvcc's, in place of "tmpxft_PID_THREAD-NUMBER_".
constexpr std::string_view temporary = "tmpxft_";
}  // namespace neutral

// These functions work on text and keep `..`, whose meaning depends on symbolic links.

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
