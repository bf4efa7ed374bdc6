#include "fake_driver.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "client/gpu/state.hpp"

namespace kiln::test {
namespace {

FakeDriver* fake = nullptr;
std::array<char, 8> handles;  // A context or a stream is the address of its device's element.
thread_local std::vector<CUcontext> contexts;

constexpr int static_shared_bytes = 1024;
constexpr int all_shared_bytes = 200 * 1024;
constexpr int max_threads = 768;

CUdevice device_at(const void* handle) {
  return static_cast<CUdevice>(static_cast<const char*>(handle) - handles.data());
}

int shared_limit(CUdevice device) {
  const auto raised = fake->shared_limits.find(device);
  return raised == fake->shared_limits.end() ? 48 * 1024 - static_shared_bytes : raised->second;
}

template <class T>
CUresult give(T* out, std::type_identity_t<T> value) {
  *out = std::move(value);
  return CUDA_SUCCESS;
}

CUresult device_attribute(int* out, CUdevice_attribute attribute, CUdevice device) {
  const std::map<CUdevice_attribute, int> values{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, fake->devices.at(device) / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, fake->devices.at(device) % 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 10 + device},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, all_shared_bytes}};
  return give(out, values.at(attribute));
}

CUresult kernel_attribute(int* out, CUfunction_attribute attribute, CUkernel, CUdevice device) {
  const std::scoped_lock lock{fake->mutex};
  if (fake->devices.at(device) != fake->devices.front()) return CUDA_ERROR_NO_BINARY_FOR_GPU;
  const std::map<CUfunction_attribute, int> values{
      {CU_FUNC_ATTRIBUTE_NUM_REGS, 40},
      {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, max_threads},
      {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, static_shared_bytes},
      {CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 16},
      {CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES, 6},
      {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_limit(device)}};
  return give(out, values.at(attribute));
}

CUresult active_blocks(int* out, CUfunction, int threads, std::size_t dynamic_bytes) {
  const auto bytes = static_cast<int>(dynamic_bytes);
  const std::scoped_lock lock{fake->mutex};
  if (bytes > shared_limit(device_at(contexts.back()))) return give(out, 0);
  const int warps = (threads + 31) / 32;
  return give(out, std::min(64 / warps, all_shared_bytes / (static_shared_bytes + bytes)));
}

struct Function {
  int release;
  void* address;
};
using Functions = std::map<std::string, Function>;

#define FAKE(name, release, ...)                                                          \
  {                                                                                       \
    #name, {                                                                              \
      release, reinterpret_cast<void*>(static_cast<PFN_##name##_v##release>(__VA_ARGS__)) \
    }                                                                                     \
  }

Functions device_functions() {
  return {
      FAKE(cuInit, 2000, [](unsigned) { return fake->init_status; }),
      FAKE(cuDriverGetVersion, 2020, [](int* out) { return give(out, fake->release); }),
      FAKE(cuGetErrorName, 6000,
           [](CUresult status, const char** out) {
             return status > CUDA_ERROR_LAUNCH_FAILED ? CUDA_ERROR_INVALID_VALUE
                                                      : give(out, "NAME");
           }),
      FAKE(cuGetErrorString, 6000, [](CUresult, const char** out) { return give(out, "meaning"); }),
      FAKE(cuDeviceGetCount, 2000,
           [](int* out) { return give(out, static_cast<int>(fake->devices.size())); }),
      FAKE(cuDeviceGetName, 2000, [](char* out, int, CUdevice) { return give(out, '\0'); }),
      FAKE(cuDeviceGetAttribute, 2000, device_attribute),
      FAKE(cuLogsCurrent, 12090,
           [](CUlogIterator* out, unsigned) {
             return give(out, static_cast<CUlogIterator>(fake->log.size()));
           }),
      FAKE(cuLogsDumpToMemory, 12090,
           // NOLINTNEXTLINE(readability-non-const-parameter): the driver's signature.
           [](CUlogIterator* from, char* buffer, std::size_t* size, unsigned) {
             return give(size, fake->log.copy(buffer, *size, *from));
           }),
  };
}

Functions context_functions() {
  return {
      FAKE(cuDevicePrimaryCtxRetain, 7000,
           [](CUcontext* out, CUdevice device) {
             return give(out, FakeDriver::context_of(device));
           }),
      FAKE(cuCtxGetCurrent, 4000,
           [](CUcontext* out) { return give(out, contexts.empty() ? nullptr : contexts.back()); }),
      FAKE(cuCtxSetCurrent, 4000, [](CUcontext context) { return give(&contexts, {context}); }),
      FAKE(cuCtxPushCurrent, 4000,
           [](CUcontext context) { return give(&contexts.emplace_back(), context); }),
      FAKE(cuCtxPopCurrent, 4000,
           [](CUcontext* out) {
             *out = contexts.back();
             contexts.pop_back();
             return CUDA_SUCCESS;
           }),
      FAKE(cuCtxGetDevice, 2000,
           [](CUdevice* out) { return give(out, device_at(contexts.back())); }),
      FAKE(cuStreamGetCtx, 9020,
           [](CUstream stream, CUcontext* out) {
             return give(out, FakeDriver::context_of(device_at(stream)));
           }),
  };
}

Functions library_functions() {
  return {
      FAKE(cuLibraryLoadData, 12000,
           [](CUlibrary* out, const void* code, auto...) {
             fake->borrowed_code = static_cast<const char*>(code);
             ++fake->libraries;
             return give(out, reinterpret_cast<CUlibrary>(fake));
           }),
      FAKE(cuLibraryUnload, 12000,
           [](CUlibrary) { return give(&fake->libraries, fake->libraries - 1); }),
      FAKE(cuLibraryGetModule, 12000,
           [](CUmodule*, CUlibrary) {
             if (contexts.empty()) return CUDA_ERROR_INVALID_CONTEXT;
             if (fake->module_status != CUDA_SUCCESS) fake->log += "the driver's own words\n";
             return fake->module_status;
           }),
      FAKE(cuLibraryGetKernel, 12000,
           [](CUkernel* out, CUlibrary, const char* name) {
             const std::scoped_lock lock{fake->mutex};
             ++fake->kernel_lookups;
             if (std::strcmp(name, "scale") != 0) return CUDA_ERROR_NOT_FOUND;
             return give(out, reinterpret_cast<CUkernel>(fake));
           }),
      FAKE(cuLibraryGetGlobal, 12000, [](auto...) { return CUDA_ERROR_NOT_FOUND; }),
      FAKE(cuLibraryGetManaged, 12000, [](auto...) { return CUDA_ERROR_NOT_FOUND; }),
  };
}

CUresult launch(const CUlaunchConfig* config, CUfunction, void** arguments, void**) {
  if (contexts.empty()) return CUDA_ERROR_INVALID_CONTEXT;
  const CUdevice device = config->hStream ? device_at(config->hStream) : device_at(contexts.back());
  const std::scoped_lock lock{fake->mutex};
  if (fake->devices.at(device) != fake->devices.front()) return CUDA_ERROR_NO_BINARY_FOR_GPU;
  if (static_cast<int>(config->sharedMemBytes) > shared_limit(device)) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  if (fake->launch_status != CUDA_SUCCESS) return fake->launch_status;
  fake->launches.push_back({device, *config, *static_cast<int*>(arguments[1])});
  for (const CUlaunchAttribute& attribute : std::span{config->attrs, config->numAttrs}) {
    fake->launches.back().attributes.emplace(attribute.id, attribute.value.priority);
  }
  return CUDA_SUCCESS;
}

Functions kernel_functions() {
  return {
      FAKE(cuKernelGetFunction, 12000,
           [](auto...) { return contexts.empty() ? CUDA_ERROR_INVALID_CONTEXT : CUDA_SUCCESS; }),
      FAKE(cuKernelGetAttribute, 12000, kernel_attribute),
      FAKE(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050, active_blocks),
      FAKE(cuKernelSetAttribute, 12000,
           [](CUfunction_attribute, int bytes, CUkernel, CUdevice device) {
             const std::scoped_lock lock{fake->mutex};
             if (bytes > all_shared_bytes - static_shared_bytes) return CUDA_ERROR_INVALID_VALUE;
             return give(&fake->shared_limits[device], bytes);
           }),
      FAKE(cuKernelGetParamInfo, 12040,
           [](CUkernel, std::size_t index, std::size_t*, std::size_t* size) {
             return index > 1 ? CUDA_ERROR_INVALID_VALUE : give(size, index == 0 ? 8 : 4);
           }),
      FAKE(cuLaunchKernelEx, 11060, launch),
  };
}

CUresult get_proc_address(const char* name, void** out, int release, cuuint64_t,
                          CUdriverProcAddressQueryResult*) {
  if (release > fake->release) return CUDA_ERROR_INVALID_VALUE;
  *out = nullptr;
  for (const auto& functions :
       {device_functions(), context_functions(), library_functions(), kernel_functions()}) {
    const auto function = functions.find(name);
    if (function == functions.end() || function->second.release != release) continue;
    *out = function->second.address;
  }
  return CUDA_SUCCESS;
}

}  // namespace

FakeDriver::FakeDriver() {
  fake = this;
  contexts.clear();
}

FakeDriver::~FakeDriver() {
  fake = nullptr;
}

Result<Driver> FakeDriver::start() {
  return start_driver(get_proc_address);
}

Kernel FakeDriver::load_scale(const Driver& driver) {
  const Product product{{.arch = "sm_90", .toolkit = "13.0"}, "machine code"};
  return Library{load_product(driver, std::make_shared<Product>(product)).value()}
      .kernel("scale")
      .value();
}

CUcontext FakeDriver::context_of(CUdevice device) {
  return reinterpret_cast<CUcontext>(&handles.at(device));
}

CUstream FakeDriver::stream_of(CUdevice device) {
  return reinterpret_cast<CUstream>(&handles.at(device));
}

}  // namespace kiln::test
