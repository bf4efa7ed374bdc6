#pragma once

#include <span>

#include "core/options/architecture.hpp"
#include "core/protocol/protocol.hpp"
#include "service/kinds/job_kind.hpp"

namespace kiln {

/// The newest of `toolkits` (which are newest first) that has the name asked for, the library for
/// the job and the target. Among those, one whose output the caller's driver can load comes first.
Result<const protocol::ToolkitInfo*> choose_toolkit(std::span<const protocol::ToolkitInfo> toolkits,
                                                    const protocol::ToolkitChoice& choice,
                                                    Architecture target, const JobKind& job);

}  // namespace kiln
