#include "client/gpu/launch_errors.hpp"

#include <algorithm>
#include <climits>

#include "client/gpu/diagnosis.hpp"
#include "client/gpu/status_text.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

std::string to_string(const Extent& extent) {
  if (extent.y == 1 && extent.z == 1) return std::to_string(extent.x);
  return fmt::format("{}x{}x{}", extent.x, extent.y, extent.z);
}

std::string cannot_launch(const Kernel::State& kernel, const LaunchConfig& config,
                          std::string_view cause) {
  return fmt::format(
      "cannot launch {} with grid {}, block {}{} and {} bytes of dynamic shared memory: {}",
      quote(kernel.symbol), to_string(config.grid), to_string(config.block),
      config.cluster == Extent{} ? "" : ", cluster " + to_string(config.cluster),
      config.shared_bytes, cause);
}

std::optional<std::string> past_kernel_limits(const LaunchConfig& config,
                                              const KernelResources& kernel) {
  if (count_of(config.block) > kernel.max_threads_per_block) {
    return fmt::format(
        "a block of this kernel can have at most {} threads, given the GPU, its {} registers and "
        "any __launch_bounds__, so use a smaller block, such as suggest_launch gives",
        kernel.max_threads_per_block, kernel.registers);
  }
  if (config.shared_bytes > kernel.max_dynamic_shared_bytes) {
    return fmt::format("this GPU has less shared memory for a block, so ask for at most {} bytes",
                       kernel.max_dynamic_shared_bytes);
  }
  return std::nullopt;
}

/// These limits are the same on every GPU that CUDA 12 and 13 support.
std::optional<std::string> wrong_shape(const LaunchConfig& config, Architecture gpu) {
  const Extent& grid = config.grid;
  const Extent& cluster = config.cluster;
  if (std::max(grid.y, grid.z) > 65'535) {
    return "a grid's y and z can be at most 65535, so put the large size in x";
  }
  if (config.block.z > 64) return "a block's z can be at most 64, so put the large size in x";
  if (cluster != Extent{} && gpu.number < 90) {
    return fmt::format("clusters need sm_90 and this GPU is {}, so launch without one",
                       to_string(gpu));
  }
  if (grid.x % cluster.x != 0 || grid.y % cluster.y != 0 || grid.z % cluster.z != 0) {
    return "the grid is not a whole number of clusters, so round it up";
  }
  return std::nullopt;
}

std::string cause_of(const Kernel::State& kernel, const LaunchConfig& config, CUresult status) {
  const Driver& driver = kernel.library->driver();
  const CUdevice device = device_of(driver, config.stream);
  const Gpu gpu{driver.devices.at(device), driver.version};

  // The first launch on another GPU loads the code there, so it can fail as a load does.
  if (auto cause = load_failure_cause(kernel.library->record(), gpu, status)) return *cause;
  if (const auto resources = resources_on(device, kernel)) {
    if (auto cause = past_kernel_limits(config, *resources)) return *cause;
  }
  if (auto cause = wrong_shape(config, gpu.arch)) return *cause;
  switch (status) {
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
      return "all blocks of a cooperative launch must run at once, so use a grid of at most the "
             "blocks_per_gpu that occupancy gives";
    case CUDA_ERROR_INVALID_CLUSTER_SIZE:
      return "the cluster does not suit the kernel or the GPU, so use the size in the kernel's "
             "__cluster_dims__, or one of at most 8 blocks";
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_NOT_SUPPORTED:
      return "the driver refused a setting, so check the launch's attributes against the driver's "
             "release, and its block against any size that the kernel fixes";
    default:
      return status_text(driver, status);
  }
}

}  // namespace

bool is_in_range(const Extent& extent) {
  const auto [least, most] = std::minmax({extent.x, extent.y, extent.z});
  return least >= 1 && most <= INT_MAX;
}

double count_of(const Extent& extent) {
  return static_cast<double>(extent.x) * static_cast<double>(extent.y) *
         static_cast<double>(extent.z);
}

Result<void> check_sizes(const Kernel::State& kernel, const LaunchConfig& config) {
  if (is_in_range(config.grid) && is_in_range(config.block) && is_in_range(config.cluster) &&
      config.shared_bytes <= INT_MAX) {
    return {};
  }
  return Error{ErrorCode::launch_error,
               cannot_launch(kernel, config,
                             "a size is out of range, so keep each below 2^31, and skip a launch "
                             "that has no blocks or threads")};
}

Error launch_failure(const Kernel::State& kernel, const LaunchConfig& config, CUresult status,
                     std::string log) {
  return {ErrorCode::launch_error, cannot_launch(kernel, config, cause_of(kernel, config, status)),
          std::move(log), status};
}

}  // namespace kiln
