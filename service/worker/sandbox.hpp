#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "service/worker/job_limits.hpp"

namespace kiln::worker {

/// Sets hard limits, and makes the process the kernel's first choice when memory runs out.
/// `held_bytes` is the data that the process has before its job.
void limit_resources(const JobLimits& limits, std::uint64_t held_bytes);

/// What becomes of a system call that the sandbox does not allow.
enum class OtherCalls : std::uint8_t {
  fail,
  trap,  ///< SIGSYS, whose handler then stays as it is. `getpid` and `exit_group` raise it too.
};

/// Permanently limits the calling process to its memory, threads and open descriptors: it can
/// reach no file, open no socket, run no program and signal no other process. Landlock and
/// seccomp each deny files on their own. Returns a sentence for each layer that the kernel lacks,
/// which starts with the layer's name.
std::vector<std::string> enter_sandbox(OtherCalls other_calls = OtherCalls::fail);

}  // namespace kiln::worker
