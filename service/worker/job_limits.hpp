#pragma once

#include <cstdint>

namespace kiln::worker {

struct JobLimits {
  std::uint64_t memory_bytes = 0;  ///< On top of what the fork server holds.
  std::uint64_t cpu_seconds = 0;
};

}  // namespace kiln::worker
