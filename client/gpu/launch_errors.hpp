#pragma once

#include <string>

#include "client/gpu/state.hpp"

namespace kiln {

/// Whether the driver's types can hold each size, and none is below 1.
bool is_in_range(const Extent& extent);
/// The product of the sizes. No integer could hold every such product.
double count_of(const Extent& extent);

/// Fails for sizes that cannot be passed to the driver.
Result<void> check_sizes(const Kernel::State& kernel, const LaunchConfig& config);

/// The error for a launch that the driver refused. The driver gives one status for many causes, so
/// this compares the launch with the limits of the kernel and the GPU.
Error launch_failure(const Kernel::State& kernel, const LaunchConfig& config, CUresult status,
                     std::string log);

}  // namespace kiln
