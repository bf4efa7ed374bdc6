#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <string>
#include <vector>

#include "client/gpu/device.hpp"

namespace kiln {

/// NVIDIA's driver, started. Each function has the signature of the release in its type's name.
struct Driver {
  Version version;
  std::vector<Architecture> devices;  ///< By ordinal. Never empty.

  PFN_cuGetErrorName_v6000 error_name = nullptr;
  PFN_cuGetErrorString_v6000 error_string = nullptr;
  PFN_cuDeviceGetName_v2000 device_name = nullptr;
  PFN_cuDeviceGetAttribute_v2000 device_attribute = nullptr;
  PFN_cuDevicePrimaryCtxRetain_v7000 retain_primary_context = nullptr;
  PFN_cuCtxGetCurrent_v4000 current_context = nullptr;
  PFN_cuCtxSetCurrent_v4000 set_context = nullptr;
  PFN_cuCtxPushCurrent_v4000 push_context = nullptr;
  PFN_cuCtxPopCurrent_v4000 pop_context = nullptr;
  PFN_cuCtxGetDevice_v2000 context_device = nullptr;
  PFN_cuStreamGetCtx_v9020 stream_context = nullptr;
  PFN_cuLibraryLoadData_v12000 load_library = nullptr;
  PFN_cuLibraryUnload_v12000 unload_library = nullptr;
  PFN_cuLibraryGetModule_v12000 library_module = nullptr;
  PFN_cuLibraryGetKernel_v12000 library_kernel = nullptr;
  PFN_cuLibraryGetGlobal_v12000 library_global = nullptr;
  PFN_cuLibraryGetManaged_v12000 library_managed = nullptr;
  PFN_cuKernelGetFunction_v12000 kernel_function = nullptr;
  PFN_cuKernelGetAttribute_v12000 kernel_attribute = nullptr;
  PFN_cuKernelSetAttribute_v12000 set_kernel_attribute = nullptr;
  PFN_cuOccupancyMaxActiveBlocksPerMultiprocessor_v6050 active_blocks = nullptr;
  PFN_cuLaunchKernelEx_v11060 launch = nullptr;

  // Null in drivers from before these releases.
  PFN_cuKernelGetParamInfo_v12040 kernel_parameter = nullptr;
  PFN_cuLogsCurrent_v12090 log_position = nullptr;
  PFN_cuLogsDumpToMemory_v12090 read_log = nullptr;
};

/// 12.4 for 12040.
Version cuda_version(unsigned number);
Result<Driver> start_driver(PFN_cuGetProcAddress_v12000 get_proc_address);
/// libcuda.so.1, started at the first call. It is never destroyed.
const Result<Driver>& system_driver();

/// The calling thread's device, or device 0 if it has no context.
CUdevice current_device(const Driver& driver);
/// The device that work in `stream` runs on.
CUdevice device_of(const Driver& driver, CUstream stream);
Gpu current_gpu(const Driver& driver);

/// Gives a thread without a context that of `stream`, or else device 0's primary one.
Result<void> ensure_context(const Driver& driver, CUstream stream = nullptr);

/// What the driver logs from now on. All threads share that log, so it may have their lines too.
class DriverLog {
 public:
  explicit DriverLog(const Driver& driver);
  /// Empty before CUDA 12.9.
  std::string text() const;

 private:
  const Driver& driver_;
  CUlogIterator start_ = 0;
  bool available_;
};

}  // namespace kiln
