#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace kiln {

enum class SandboxMode : std::uint8_t { best_effort, require };
/// Whose environment is searched for a toolkit when the settings name none.
enum class ToolkitSource : std::uint8_t { service, callers };

struct WorkerSettings {
  std::string program;                ///< The path of kiln-worker.
  std::vector<std::string> toolkits;  ///< Directories. Empty: the first that is found.
  unsigned count = 1;                 ///< Jobs that run at once.
  std::size_t queue_length = 1024;    ///< Jobs that one tenant may have waiting.
  std::chrono::milliseconds job_timeout = std::chrono::seconds{300};
  std::uint64_t job_memory = std::uint64_t{8} << 30U;
  std::uint64_t pch_memory = std::uint64_t{1} << 30U;  ///< For all precompiled headers.
  SandboxMode sandbox = SandboxMode::best_effort;
  ToolkitSource toolkit_source = ToolkitSource::service;
  std::chrono::milliseconds toolkit_idle = std::chrono::minutes{10};  ///< For callers' toolkits.
};

struct Load {
  std::size_t running = 0;
  std::size_t queued = 0;
};

}  // namespace kiln
