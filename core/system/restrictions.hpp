#pragma once

// A process passes its affinity, priority and limits on to its children. The private service works
// for all of a user's programs, so it should not keep those of the one that happened to start it.

#include <sys/types.h>

#include <string>

namespace kiln {

/// Undoes as many of these restrictions as the kernel allows. Only for a process without threads.
void lift_restrictions();

/// Whether `process` has a lower priority or lower hard limits than this process, and nothing
/// higher. A service started from here would then be better. False if `process` cannot be seen.
bool is_more_restricted(pid_t process);

/// A clause to append to an error if `ulimit -f` is set, else empty. That limit also applies to
/// files in memory, so it causes many kinds of failure.
std::string file_size_advice();

}  // namespace kiln
