#pragma once

#include "kiln/client.hpp"

namespace kiln {

/// Compiles for each `-arch` on its own, side by side, and bundles the results. A `compute_`
/// target adds PTX.
Result<Artifact> compile_fatbin(const Client& client, const CompileRequest& request);

}  // namespace kiln
