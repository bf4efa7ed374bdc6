#pragma once

#include <span>
#include <string>

#include "client/transport/connection.hpp"

namespace kiln::cli {

/// Prints the NVRTC and the nvJitLink that `program` is likely to load, and whether the service
/// that has these toolkits can serve them under `kiln run`. An empty name stands for `python3`.
void report_program_builds(const std::string& program, const Connection& connection,
                           std::span<const protocol::ToolkitInfo> toolkits);

}  // namespace kiln::cli
