#include "client/gpu/device.hpp"

#include <array>

#include "client/gpu/driver.hpp"

namespace kiln {

Result<Gpu> current_gpu() {
  const auto& driver = system_driver();
  if (!driver) return driver.error();
  return current_gpu(*driver);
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
