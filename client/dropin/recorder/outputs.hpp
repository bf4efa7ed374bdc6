#pragma once

// Two commands may write one output at once, as the ranks of a JIT do. So that neither stores the
// other's bytes, or a mixture, each writes a new file, and notes the stamp with which it closes it.

#include <sys/types.h>

namespace kiln::trace {

/// If `path` is one of the command's outputs, replaces it with a new file and opens that. Negative
/// if it is none, or has links that a new file would lose.
int create_output(const char* path, int flags, mode_t mode);

}  // namespace kiln::trace
