#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/version.hpp"
#include "core/options/architecture.hpp"
#include "kiln/result.hpp"

namespace kiln {

struct Gpu {
  Architecture arch;
  Version driver;  ///< The newest CUDA release that the driver knows.
};

/// The calling thread's device, or device 0 if it has no context; else the error `no_gpu`.
/// Makes no context. The first call starts the driver, and later ones take nanoseconds.
Result<Gpu> current_gpu();

/// While this lives, `current_gpu` gives `gpu` on this thread: for work on a caller's behalf.
class CallersGpu {
 public:
  explicit CallersGpu(std::optional<Gpu> gpu);
  ~CallersGpu();
  CallersGpu(const CallersGpu&) = delete;
  CallersGpu& operator=(const CallersGpu&) = delete;

 private:
  std::optional<Gpu> previous_;
};

/// The newest CUDA release that the driver knows, or 0.0 with no driver. Does not start it.
Version installed_driver();

struct NamedGpu {
  std::string name;
  Gpu gpu;
};

/// Every device, in the driver's order. Never an empty list.
Result<std::vector<NamedGpu>> all_gpus();

}  // namespace kiln
