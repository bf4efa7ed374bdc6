#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace kiln::worker {

/// The template's memory as its children inherit it.
class MemoryMap {
 public:
  static MemoryMap of_this_process();

  /// What RLIMIT_DATA counts so far.
  std::uint64_t data_bytes() const { return data_bytes_; }

  /// Takes in a few calls the thousands of page faults that a fresh child would take during its
  /// job. Stops as soon as `is_wanted` says that the job is there.
  void prefault(const std::function<bool()>& is_wanted) const;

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
