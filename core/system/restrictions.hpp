#pragma once

// A process passes its affinity, priority and limits on to its children. The private service works
// for all of a user's programs, so it should not keep those of the one that happened to start it.

#include <sys/types.h>

#include <string>

namespace kiln {

/// Undoes as many of them as the kernel allows. Only for a process without threads.
void shed_restrictions();

/// Whether `process` has a lower priority or lower hard limits than this one, and is better off in
/// neither. A child of this process would then serve better. False if it cannot be seen.
bool is_more_restricted(pid_t process);

/// A clause for the end of an error, since a limit on the size of files also holds for those in
/// memory, and shows in many ways. Empty if there is no such limit.
std::string file_size_advice();

}  // namespace kiln
