#pragma once

#include "client/cli/output.hpp"

namespace kiln::cli {

/// A warning if the file's name says that it holds another kind of code.
std::optional<std::string> misleading_suffix(const std::string& path, Kind kind);

/// A warning for each way in which the result is plainly not what the caller meant.
Words surprises_in(const Artifact& artifact, const Output& output);

}  // namespace kiln::cli
