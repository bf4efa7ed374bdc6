#include "client/gpu/driver.hpp"

#include "client/gpu/status_text.hpp"
#include "core/base/text.hpp"
#include "core/system/shared_library.hpp"

namespace kiln {
namespace {

/// Asks for each function at its own release. At any other, the driver may answer with a different
/// signature, with an error, or with success and a null pointer.
class FunctionFinder {
 public:
  explicit FunctionFinder(PFN_cuGetProcAddress_v12000 get_proc_address) : get_{get_proc_address} {}

  template <class Function>
  Function optional(const char* name, int release) const {
    void* address = nullptr;
    const CUresult status =
        get_(name, &address, release, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
    return status == CUDA_SUCCESS ? reinterpret_cast<Function>(address) : nullptr;
  }

  template <class Function>
  Function required(const char* name, int release) {
    const auto function = optional<Function>(name, release);
    if (!function && !first_missing_) first_missing_ = name;
    return function;
  }

  const char* first_missing() const { return first_missing_; }

 private:
  PFN_cuGetProcAddress_v12000 get_;
  const char* first_missing_ = nullptr;
};

// The type is spelled from the same name and release, so cudaTypedefs.h checks each pair.
#define KILN_REQUIRED(name, release) finder.required<PFN_##name##_v##release>(#name, release)
#define KILN_OPTIONAL(name, release) finder.optional<PFN_##name##_v##release>(#name, release)

Driver find_functions(FunctionFinder& finder) {
  return {
      .error_name = KILN_REQUIRED(cuGetErrorName, 6000),
      .error_string = KILN_REQUIRED(cuGetErrorString, 6000),
      .device_name = KILN_REQUIRED(cuDeviceGetName, 2000),
      .device_attribute = KILN_REQUIRED(cuDeviceGetAttribute, 2000),
      .retain_primary_context = KILN_REQUIRED(cuDevicePrimaryCtxRetain, 7000),
      .current_context = KILN_REQUIRED(cuCtxGetCurrent, 4000),
      .set_context = KILN_REQUIRED(cuCtxSetCurrent, 4000),
      .push_context = KILN_REQUIRED(cuCtxPushCurrent, 4000),
      .pop_context = KILN_REQUIRED(cuCtxPopCurrent, 4000),
      .context_device = KILN_REQUIRED(cuCtxGetDevice, 2000),
      .stream_context = KILN_REQUIRED(cuStreamGetCtx, 9020),
      .load_library = KILN_REQUIRED(cuLibraryLoadData, 12000),
      .unload_library = KILN_REQUIRED(cuLibraryUnload, 12000),
      .library_module = KILN_REQUIRED(cuLibraryGetModule, 12000),
      .library_kernel = KILN_REQUIRED(cuLibraryGetKernel, 12000),
      .library_global = KILN_REQUIRED(cuLibraryGetGlobal, 12000),
      .library_managed = KILN_REQUIRED(cuLibraryGetManaged, 12000),
      .kernel_function = KILN_REQUIRED(cuKernelGetFunction, 12000),
      .kernel_attribute = KILN_REQUIRED(cuKernelGetAttribute, 12000),
      .set_kernel_attribute = KILN_REQUIRED(cuKernelSetAttribute, 12000),
      .active_blocks = KILN_REQUIRED(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050),
      .launch = KILN_REQUIRED(cuLaunchKernelEx, 11060),
      .kernel_parameter = KILN_OPTIONAL(cuKernelGetParamInfo, 12040),
      .log_position = KILN_OPTIONAL(cuLogsCurrent, 12090),
      .read_log = KILN_OPTIONAL(cuLogsDumpToMemory, 12090),
  };
}

Error unusable_driver(std::string_view missing) {
  return {ErrorCode::no_gpu, fmt::format("the NVIDIA driver is too old, or is a stub: it lacks {}, "
                                         "so install release 525 (CUDA 12.0) or later, and keep "
                                         "the toolkit's stubs directory out of LD_LIBRARY_PATH",
                                         missing)};
}

Error no_gpu(const Driver& driver, std::string_view what, CUresult status) {
  return {ErrorCode::no_gpu, fmt::format("{}: {}", what, status_text(driver, status)), "", status};
}

Result<Driver> open_system_driver() {
  const auto library = SharedLibrary::open("libcuda.so.1");
  if (!library) {
    return Error{ErrorCode::no_gpu,
                 fmt::format("no NVIDIA driver: {}; install one, or give a container the GPU with "
                             "`docker run --gpus all`",
                             library.error().message)};
  }
  PFN_cuGetProcAddress_v12000 get_proc_address = nullptr;
  if (!library->find("cuGetProcAddress_v2", get_proc_address)) {
    return unusable_driver("cuGetProcAddress_v2");
  }
  return start_driver(get_proc_address);
}

}  // namespace

Version cuda_version(unsigned number) {
  return {number / 1000, number % 1000 / 10};
}

Result<Driver> start_driver(PFN_cuGetProcAddress_v12000 get_proc_address) {
  FunctionFinder finder{get_proc_address};
  const auto init = KILN_REQUIRED(cuInit, 2000);
  const auto get_version = KILN_REQUIRED(cuDriverGetVersion, 2020);
  const auto get_count = KILN_REQUIRED(cuDeviceGetCount, 2000);
  Driver driver = find_functions(finder);
  if (finder.first_missing()) return unusable_driver(finder.first_missing());

  int version = 0;
  int count = 0;
  CUresult status = init(0);
  if (status == CUDA_SUCCESS) status = get_version(&version);
  if (status == CUDA_SUCCESS) status = get_count(&count);
  if (status == CUDA_SUCCESS && count == 0) status = CUDA_ERROR_NO_DEVICE;
  for (CUdevice device = 0; device < count && status == CUDA_SUCCESS; ++device) {
    int major = 0;
    int minor = 0;
    status = driver.device_attribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    if (status != CUDA_SUCCESS) break;
    status = driver.device_attribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    driver.devices.push_back({.number = static_cast<std::uint32_t>(major * 10 + minor)});
  }
  if (status != CUDA_SUCCESS) return no_gpu(driver, "the NVIDIA driver offers no GPU", status);

  driver.version = cuda_version(version);
  return driver;
}

const Result<Driver>& system_driver() {
  // Never destroyed: libraries in static storage are unloaded while the process exits.
  static const auto& driver = *new Result<Driver>{open_system_driver()};
  return driver;
}

CUdevice current_device(const Driver& driver) {
  // Asking for the device without a context would leave an error in the driver's log.
  CUcontext context = nullptr;
  CUdevice device = 0;
  if (driver.current_context(&context) != CUDA_SUCCESS || !context) return 0;
  return driver.context_device(&device) == CUDA_SUCCESS ? device : 0;
}

CUdevice device_of(const Driver& driver, CUstream stream) {
  CUcontext context = nullptr;
  if (!stream || driver.stream_context(stream, &context) != CUDA_SUCCESS ||
      driver.push_context(context) != CUDA_SUCCESS) {
    return current_device(driver);
  }
  const CUdevice device = current_device(driver);
  driver.pop_context(&context);
  return device;
}

Gpu current_gpu(const Driver& driver) {
  return {driver.devices.at(current_device(driver)), driver.version};
}

Result<void> ensure_context(const Driver& driver, CUstream stream) {
  CUcontext context = nullptr;
  if (driver.current_context(&context) == CUDA_SUCCESS && context) return {};

  CUresult status = CUDA_SUCCESS;
  if (!stream || driver.stream_context(stream, &context) != CUDA_SUCCESS) {
    // Never released: the thread goes on using it after this call.
    status = driver.retain_primary_context(&context, 0);
  }
  if (status == CUDA_SUCCESS) status = driver.set_context(context);
  if (status != CUDA_SUCCESS) return no_gpu(driver, "cannot get a CUDA context", status);
  return {};
}

DriverLog::DriverLog(const Driver& driver)
    : driver_{driver},
      available_{driver.log_position && driver.read_log &&
                 driver.log_position(&start_, 0) == CUDA_SUCCESS} {}

std::string DriverLog::text() const {
  if (!available_) return {};
  constexpr std::size_t most_that_the_driver_keeps = 25'600;
  std::string text(most_that_the_driver_keeps, '\0');
  std::size_t size = text.size();
  CUlogIterator position = start_;
  if (driver_.read_log(&position, text.data(), &size, 0) != CUDA_SUCCESS) return {};
  text.resize(size);
  return text;
}

}  // namespace kiln
