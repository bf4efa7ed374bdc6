#pragma once

// NVRTC names an anonymous namespace, and what has internal linkage, after its translation unit:
// by the program's base name and its first external function, or else its process id. Those names
// end up in symbols that a link merges, so two different units must not get the same. Kiln's jobs
// therefore answer `getpid` with a digest of the unit, which also gives equal units equal bytes.

#include <sys/types.h>

#include "compiler/compile_job.hpp"

namespace kiln {

/// `reads` are the lookups so far. NVRTC asks when it has read the whole unit. The architecture and
/// the kind of output play no part, so that the entries of a fatbin agree on their symbols.
pid_t unit_id(const CompileJob& job, const ReadSet& reads);

}  // namespace kiln
