#pragma once

#include "service/worker/channel.hpp"
#include "service/worker/memory_map.hpp"
#include "service/worker/toolkit.hpp"

namespace kiln::worker {

/// What every child of one template starts from.
struct Inheritance {
  Toolkit toolkit;
  JobLimits limits;
  MemoryMap memory;
  std::size_t sandbox_gaps = 0;  ///< How many the service knows of.
};

/// The life of a forked child: it locks itself in, waits for one job, replies and exits.
[[noreturn]] void run_child(const Inheritance& inheritance, const Channel& service);

}  // namespace kiln::worker
