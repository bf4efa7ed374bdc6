#pragma once

// The calls that take several requests: `compile_fatbin` and `Client::build`.

#include "kiln/client.hpp"

namespace kiln {

/// Compiles for each `-arch` in parallel, and bundles the results. A `compute_`
/// target adds PTX.
Result<Artifact> compile_fatbin(const Client& client, const CompileRequest& request);

Result<Artifact> build_units(const Client& client, const std::vector<CompileRequest>& units,
                             const LinkRequest& link);

}  // namespace kiln
