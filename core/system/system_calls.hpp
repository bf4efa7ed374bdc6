#pragma once

// System calls that are newer than the oldest headers that Kiln builds with, those of Linux 4.18.
// From 424 on, a call has one number on every architecture.

#include <unistd.h>

#include "core/base/files.hpp"

namespace kiln::system_call {

constexpr long pidfd_open = 434;
constexpr long clone3 = 435;
constexpr long landlock_create_ruleset = 444;
constexpr long landlock_restrict_self = 446;

/// Becomes readable when the process has ended. Empty before Linux 5.3.
inline Descriptor watch_process(pid_t process) {
  return Descriptor{static_cast<int>(::syscall(pidfd_open, process, 0))};
}

}  // namespace kiln::system_call
