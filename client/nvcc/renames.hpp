#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/nvcc/command_line.hpp"
#include "kiln/result.hpp"

namespace kiln::nvcc {

/// Another name for a directory of the caller's. None ends in a slash.
struct Rename {
  std::string real;
  std::string seen;     ///< By steps. It is absolute, or they would put a directory before it.
  std::string written;  ///< Into `__FILE__` and the host's debug information.
  std::string root;     ///< In a whole command's result. Only one directory has it.

  bool operator==(const Rename&) const = default;
};

/// Of those that fit a path, the last applies, as with GCC's -ffile-prefix-map.
using Renames = std::vector<Rename>;

/// Those of KILN_PREFIX_MAP. A JIT's command also gets neutral names for the directories of its
/// sources and of -I.
Result<Renames> choose_renames(const CommandLine& command);
bool has_prefix_map();

/// Null if none fits.
const Rename* rename_for(const Renames& renames, std::string_view path);
std::string seen_path(const Renames& renames, std::string_view path);

/// What sets apart two objects of one unit, less the directories that differ from build to build.
std::string object_name(const CommandLine& command, const Renames& renames);

/// A response file for the host compiler, which expands `__FILE__` before any step runs.
std::string host_compiler_options(const Renames& renames);

/// PWD, if it is another name for the working directory. Compilers record that name.
std::string shell_directory();

}  // namespace kiln::nvcc
