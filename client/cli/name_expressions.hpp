#pragma once

// NVRTC fails on a name expression that the source does not declare, and only NVRTC can tell which
// names those are. So these functions compile, and read the error log. A compile error is cached
// like any other result, so each trial runs only once.

#include "client/cli/words.hpp"
#include "kiln/client.hpp"

namespace kiln::cli {

/// Compiles `request`. Each of the `optional` names that NVRTC refuses is removed from `request`.
Result<Artifact> compile_without_unknown_names(const Client& client, CompileRequest& request,
                                               const Words& optional);

/// Removes from each unit the names that it does not declare. Some unit must have each `required`.
Result<void> assign_names_to_units(const Client& client, std::vector<CompileRequest>& units,
                                   const Words& required);

}  // namespace kiln::cli
