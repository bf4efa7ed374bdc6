#pragma once

// How NVRTC is made to write or read a precompiled header (PCH), and how to tell that it went well.

#include <string>
#include <string_view>
#include <vector>

#include "compiler/compile_job.hpp"
#include "core/limits.hpp"

namespace kiln::pch {

/// CuTe outgrows the default of 256 MiB. Only what is used takes memory.
constexpr std::size_t heap_bytes = 1024 * limits::mib;
/// The name under which NVRTC asks for the file.
constexpr std::string_view path = "/kiln/precompiled/prefix.pch";

/// The job that precompiles `prefix`, which are leading directives of this one.
CompileJob making_job(const CompileJob& job, std::string_view prefix);

/// What a step adds to NVRTC's options.
std::vector<std::string> options(PchPlan::Step step);

/// Whether a making job got through its prefix without a word. A warning there would be missing
/// from the logs of those that use the header.
bool was_made_quietly(const CompileJob& job, std::string_view log);

/// Turns the log of a job that was to use a header into that of a plain compile. False if NVRTC
/// declined the header, or if it shows in the log.
bool hide_from_log(std::string& log);

}  // namespace kiln::pch
