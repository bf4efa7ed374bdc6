#pragma once

#include <string>
#include <vector>

namespace kiln::worker {

/// Takes from the calling process, for good, all but its memory, threads and open descriptors: it
/// can reach no file, open no socket, run no program and signal no other process. Landlock and
/// seccomp each hold the files on their own. Returns a sentence for each that this kernel lacks.
std::vector<std::string> enter_sandbox();

}  // namespace kiln::worker
