#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "client/gpu/driver.hpp"
#include "kiln/library.hpp"

namespace kiln::test {

/// Stands in for drivers, faults and numbers of GPUs that the test machine does not have. Like the
/// real one, it accepts any code at first and objects later. One can exist at a time.
///
/// Every library has one kernel, `scale(float*, int)`, with 1 KB of static shared memory and at
/// most 768 threads in a block. Device N has 10 + N multiprocessors, each with room for 2048
/// threads and 200 KB of shared memory.
struct FakeDriver {
  FakeDriver();
  ~FakeDriver();
  FakeDriver(const FakeDriver&) = delete;
  FakeDriver& operator=(const FakeDriver&) = delete;

  static Result<Driver> start();
  /// From code for sm_90. `driver` must outlive the kernel.
  static Kernel load_scale(const Driver& driver);
  static CUcontext context_of(CUdevice device);
  static CUstream stream_of(CUdevice device);

  int release = 13000;
  std::vector<int> devices{90};
  CUresult init_status = CUDA_SUCCESS;
  CUresult module_status = CUDA_SUCCESS;
  CUresult launch_status = CUDA_SUCCESS;

  struct Launch {
    CUdevice device;
    CUlaunchConfig config;
    int second_argument;
    std::multimap<CUlaunchAttributeID, int> attributes;  ///< The first number of each value.
  };
  std::mutex mutex;
  std::vector<Launch> launches;
  std::map<CUdevice, int> shared_limits;
  std::string log;
  const char* borrowed_code = nullptr;
  int libraries = 0;
  int kernel_lookups = 0;
};

}  // namespace kiln::test
