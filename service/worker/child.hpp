#pragma once

#include "service/worker/lean_fork.hpp"
#include "service/worker/message_socket.hpp"
#include "service/worker/toolkit.hpp"

namespace kiln::worker {

/// What every child of one fork server starts from.
struct ChildSetup {
  Toolkit toolkit;
  JobLimits limits;
  LeanMemory memory;
  std::size_t sandbox_gaps = 0;  ///< How many missing sandbox layers kilnd was told of.
};

/// A forked child enters its limits and the sandbox, waits for one job, replies and exits.
[[noreturn]] void run_child(const ChildSetup& setup, const MessageSocket& service);

}  // namespace kiln::worker
