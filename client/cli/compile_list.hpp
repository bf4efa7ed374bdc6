#pragma once

#include "client/cli/compile_arguments.hpp"

namespace kiln::cli {

/// `kiln compile --list`: builds each line of the file at `path`, with the line's words added to
/// `common`. A line that fails stops no other. Prints a result for each line, in the file's order,
/// and gives the highest exit status. If `common` has an output, that embeds the code of all lines.
Result<int> compile_list(const std::string& path, const CompileArguments& common,
                         unsigned lines_at_once);

}  // namespace kiln::cli
