#pragma once

#include "client/dropin/shim/real_library.hpp"
#include "core/protocol/protocol.hpp"

namespace kiln::dropin {

/// The service's toolkit that KILN_TOOLKIT names, whose version and targets the drop-in then
/// reports as its own. Null without that variable, or if the service could not tell at the first
/// call.
const protocol::ToolkitInfo* chosen_toolkit(const RealLibrary& library) noexcept;
/// The version that the program is told.
Version reported_version(const RealLibrary& library);

}  // namespace kiln::dropin
