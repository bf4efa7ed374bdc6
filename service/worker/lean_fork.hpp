#pragma once

// A child of an ordinary process takes ten thousand page faults to get at NVRTC, which is a third
// of a small job. These calls leave it a few hundred. What the kernel refuses only costs time.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace kiln::worker {

/// The fork server's memory, arranged so that its children touch little of it.
class LeanMemory {
 public:
  /// Call this once, when the toolkit is loaded. `job_bytes` is what a job may allocate.
  static LeanMemory arrange(std::uint64_t job_bytes);

  /// What RLIMIT_DATA counts so far, apart from the room for jobs.
  std::uint64_t data_bytes() const { return data_bytes_; }

  /// In a child: maps the pages that any job writes to. Stops early once the job has arrived.
  void prefault(const std::function<bool()>& job_has_arrived) const;

 private:
  std::vector<std::span<char>> written_by_jobs_;
  std::uint64_t data_bytes_ = 0;
};

}  // namespace kiln::worker
