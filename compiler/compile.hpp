#pragma once

#include <string>
#include <vector>

#include "compiler/compile_job.hpp"
#include "compiler/nvrtc.hpp"
#include "core/protocol/outcome.hpp"

namespace kiln {

/// The job's options with those that Kiln adds, as this version of NVRTC takes them.
std::vector<std::string> nvrtc_options(const CompileJob& job, Version nvrtc);

/// Runs NVRTC, which finds its files through libc: the caller puts a `VirtualTree` behind libc,
/// and adds the read set to the outcome. A compile that fails has its error in the outcome.
/// Making a precompiled header gives no product, and the prefix's messages as the log. An
/// `internal` error means that the precompiled header is at fault, and not the source.
JobOutput compile(const Nvrtc& nvrtc, const CompileJob& job);

}  // namespace kiln
