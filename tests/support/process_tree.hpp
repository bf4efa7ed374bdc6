#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace kiln::test {

/// What /proc says of a process.
struct ProcessState {
  pid_t parent = 0;
  std::uint64_t cpu_ticks = 0;
  std::uint64_t start_ticks = 0;  ///< Tells it from a later process with the same id.
  std::uint64_t resident_bytes = 0;
};

/// Empty once the process has ended.
std::optional<ProcessState> state_of(pid_t process);
std::vector<pid_t> children_of(pid_t process);
std::vector<pid_t> descendants_of(pid_t process);
std::size_t open_descriptors(pid_t process);

}  // namespace kiln::test
