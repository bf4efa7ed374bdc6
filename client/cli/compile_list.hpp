#pragma once

#include "client/cli/compile_job.hpp"

namespace kiln::cli {

/// Builds each line of the file at `path`, with its words added to `common`, `width` at a time.
/// A line that fails stops no other. Prints a line for each, in order; gives the highest status.
Result<int> compile_list(const std::string& path, const CompileJob& common, unsigned width);

}  // namespace kiln::cli
