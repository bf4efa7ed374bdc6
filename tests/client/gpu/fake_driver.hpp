#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "client/gpu/driver.hpp"

namespace kiln::test {

/// Stands in for drivers, faults and numbers of GPUs that the test machine does not have. Like the
/// real one, it accepts any code at first and objects later. One can exist at a time.
///
/// Every library has one kernel, `scale(float*, int)`, with 1 KB of static shared memory.
struct FakeDriver {
  FakeDriver();
  ~FakeDriver();
  FakeDriver(const FakeDriver&) = delete;
  FakeDriver& operator=(const FakeDriver&) = delete;

  static Result<Driver> start();
  static CUcontext context_of(CUdevice device);
  static CUstream stream_of(CUdevice device);

  int release = 13000;
  std::vector<int> devices{90};
  CUresult init_status = CUDA_SUCCESS;
  CUresult module_status = CUDA_SUCCESS;

  struct Launch {
    CUdevice device;
    CUlaunchConfig config;
    int second_argument;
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
