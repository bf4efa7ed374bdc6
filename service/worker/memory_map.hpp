#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace kiln::worker {

/// The fork server's memory as its children inherit it.
class MemoryMap {
 public:
  static MemoryMap of_this_process();

  /// What RLIMIT_DATA counts so far.
  std::uint64_t data_bytes() const { return data_bytes_; }

  /// Maps the pages ahead of the job, which spares it thousands of page faults. Stops early once
  /// the job has arrived.
  void prefault(const std::function<bool()>& job_has_arrived) const;

 private:
  struct Region {
    void* start;
    std::size_t size;
    bool is_writable;
  };

  std::vector<Region> regions_;
  std::uint64_t data_bytes_ = 0;
};

}  // namespace kiln::worker
