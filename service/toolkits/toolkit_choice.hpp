#pragma once

#include <span>

#include "core/options/architecture.hpp"
#include "core/protocol/protocol.hpp"
#include "service/kinds/job_kind.hpp"

namespace kiln {

/// A toolkit fits if it goes by the chosen name, has the kind's library and supports the target.
/// Of those that fit, this takes the newest whose output the caller's driver can load, or else the
/// newest. `toolkits` are newest first.
Result<const protocol::ToolkitInfo*> choose_toolkit(std::span<const protocol::ToolkitInfo> toolkits,
                                                    const protocol::ToolkitChoice& choice,
                                                    Architecture target, const JobKind& kind);

}  // namespace kiln
