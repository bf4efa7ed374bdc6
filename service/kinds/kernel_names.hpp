#pragma once

// Names a job's kernels for people. Nothing but the status page depends on the answers.

#include <string_view>

#include "core/protocol/record.hpp"
#include "service/metrics/finished_job.hpp"

namespace kiln {

/// Those that have name expressions come first, and go by them. The others are demangled.
NameList kernels_in(const Record& record);

/// For a job that leaves no symbols, because it failed or made LTO-IR: the names that follow
/// `__global__` in the text. Macros are not expanded, and headers not read.
NameList kernels_declared_in(std::string_view source);

}  // namespace kiln
