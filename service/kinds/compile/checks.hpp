#pragma once

#include "compiler/compile_job.hpp"
#include "core/protocol/protocol.hpp"

namespace kiln {

/// Checks a caller's inputs and normalises them. The job lacks the files that the request only
/// names by digest.
Result<CompileJob> check_compile(protocol::CompileInputs inputs);

}  // namespace kiln
