#pragma once

#include <string>
#include <vector>

namespace kiln::worker {

/// Permanently limits the calling process to its memory, threads and open descriptors: it can
/// reach no file, open no socket, run no program and signal no other process. Landlock and
/// seccomp each deny files on their own. Returns a sentence for each layer that the kernel lacks.
std::vector<std::string> enter_sandbox();

}  // namespace kiln::worker
