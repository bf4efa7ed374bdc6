#include "client/gpu/device.hpp"

#include <array>
#include <utility>

#include "client/gpu/driver.hpp"
#include "core/system/shared_library.hpp"

namespace kiln {
namespace {

thread_local std::optional<Gpu> callers_gpu;

}  // namespace

CallersGpu::CallersGpu(std::optional<Gpu> gpu) : previous_{std::exchange(callers_gpu, gpu)} {}

CallersGpu::~CallersGpu() {
  callers_gpu = previous_;
}

Result<Gpu> current_gpu() {
  if (callers_gpu) return *callers_gpu;
  const auto& driver = system_driver();
  if (!driver) return driver.error();
  return current_gpu(*driver);
}

Version installed_driver() {
  static const Version version = [] {
    const auto library = SharedLibrary::open("libcuda.so.1");
    PFN_cuDriverGetVersion_v2020 get_version = nullptr;
    int number = 0;
    if (library && library->find("cuDriverGetVersion", get_version)) get_version(&number);
    return cuda_version(number);
  }();
  return version;
}

Result<std::vector<NamedGpu>> all_gpus() {
  const auto& driver = system_driver();
  if (!driver) return driver.error();
  std::vector<NamedGpu> gpus;
  for (const Architecture& arch : driver->devices) {
    std::array<char, 256> name{};
    driver->device_name(name.data(), name.size() - 1, static_cast<CUdevice>(gpus.size()));
    gpus.push_back({name.data(), {arch, driver->version}});
  }
  return gpus;
}

}  // namespace kiln
