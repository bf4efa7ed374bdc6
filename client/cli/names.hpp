#pragma once

// NVRTC fails on a name expression that its source does not declare, and only NVRTC can tell which
// those are. So these ask it. Its refusal is cached like any result, and is paid for once.

#include "client/cli/command.hpp"
#include "kiln/client.hpp"

namespace kiln::cli {

/// Compiles `request`, and first takes out of it those `optional` names that NVRTC refuses.
Result<Artifact> compile_without_unknown(const Client& client, CompileRequest& request,
                                         const Words& optional);

/// Leaves each unit the names that it declares. Fails if none declares one of the `required`.
Result<void> share_out_names(const Client& client, std::vector<CompileRequest>& units,
                             const Words& required);

}  // namespace kiln::cli
