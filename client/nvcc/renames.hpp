#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/nvcc/command_line.hpp"
#include "kiln/result.hpp"

namespace kiln::nvcc {

/// Another name for a directory of the caller's. None of the three ends in a slash.
struct Rename {
  std::string real;
  std::string seen;     ///< By steps. It is absolute, or they would put a directory before it.
  std::string written;  ///< Into `__FILE__` and the host's debug information.

  bool operator==(const Rename&) const = default;
};

/// Of those that fit a path, the last applies, as with GCC's -ffile-prefix-map.
using Renames = std::vector<Rename>;

/// The renames of KILN_PREFIX_MAP, whose value is `prefix_map`.
Result<Renames> mapped_renames(std::string_view prefix_map);
/// Neutral names for the directories of the sources and of -I.
Renames neutral_renames(const CommandLine& command);

/// Null if none fits.
const Rename* rename_for(const Renames& renames, std::string_view path);
std::string seen_path(const Renames& renames, std::string_view path);

/// A response file for the host compiler, which expands `__FILE__` before any step runs.
std::string host_compiler_options(const Renames& renames);

/// PWD, if it is another name for the working directory. Compilers record that name.
std::string shell_directory();

}  // namespace kiln::nvcc
