#pragma once

// Device memory for programs that link no CUDA library, so that they also start on a machine
// without a GPU. A real program brings its own: cudaMalloc, Thrust, a framework's tensors.

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace example {

/// Calls a function of NVIDIA's driver by name, and returns its status; -1 if there is no driver.
/// The arguments must have the types that cuda.h declares.
template <class... Arguments>
int try_driver(const char* function, Arguments... arguments) {
  static void* const driver = ::dlopen("libcuda.so.1", RTLD_LAZY);
  void* const address = driver ? ::dlsym(driver, function) : nullptr;
  return address ? reinterpret_cast<int (*)(Arguments...)>(address)(arguments...) : -1;
}

/// The same, but throws on failure.
template <class... Arguments>
void call_driver(const char* function, Arguments... arguments) {
  if (const int status = try_driver(function, arguments...); status != 0) {
    throw std::runtime_error{std::string{function} + " failed with " + std::to_string(status)};
  }
}

inline bool has_gpu() {
  return try_driver("cuInit", 0U) == 0;
}

/// Gives the calling thread device 0's primary context, unless it has a context.
inline void use_gpu() {
  void* context = nullptr;
  call_driver("cuInit", 0U);
  call_driver("cuCtxGetCurrent", &context);
  if (context) return;
  call_driver("cuDevicePrimaryCtxRetain", &context, 0);
  call_driver("cuCtxSetCurrent", context);
}

/// Waits for the GPU, then copies `count` values from it.
template <class T>
std::vector<T> read_from_device(std::uint64_t address, std::size_t count) {
  std::vector<T> values(count);
  use_gpu();
  call_driver("cuCtxSynchronize");
  call_driver("cuMemcpyDtoH_v2", values.data(), address, count * sizeof(T));
  return values;
}

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(const std::vector<T>& values) : size_{values.size()} {
    use_gpu();
    call_driver("cuMemAlloc_v2", &address_, size_ * sizeof(T));
    call_driver("cuMemcpyHtoD_v2", address_, values.data(), size_ * sizeof(T));
  }
  ~DeviceArray() { try_driver("cuMemFree_v2", address_); }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;

  /// For a kernel's argument. The host cannot read through it.
  T* data() const { return reinterpret_cast<T*>(address_); }  // NOLINT(performance-no-int-to-ptr)
  std::vector<T> read() const { return read_from_device<T>(address_, size_); }

 private:
  std::uint64_t address_ = 0;
  std::size_t size_;
};

}  // namespace example
