#pragma once

#include "client/cli/output.hpp"

namespace kiln::cli {

/// A warning for each way in which the result is plainly not what the caller meant.
Words surprises_in(const Artifact& artifact, const Output& output);

}  // namespace kiln::cli
