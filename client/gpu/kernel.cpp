#include <algorithm>
#include <climits>

#include "client/gpu/diagnosis.hpp"
#include "client/gpu/state.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"

namespace kiln {
namespace {

std::string to_string(const Extent& extent) {
  if (extent.y == 1 && extent.z == 1) return std::to_string(extent.x);
  return fmt::format("{}x{}x{}", extent.x, extent.y, extent.z);
}

bool fits_the_driver(const LaunchConfig& config) {
  const auto fits = [](const Extent& extent) {
    const auto [least, most] = std::minmax({extent.x, extent.y, extent.z});
    return least >= 1 && most <= INT_MAX;
  };
  return fits(config.grid) && fits(config.block) && fits(config.cluster) &&
         config.shared_bytes <= INT_MAX;
}

Error launch_failure(const Kernel::State& kernel, const LaunchConfig& config,
                     std::string_view cause) {
  return {ErrorCode::launch_error,
          fmt::format(
              "cannot launch {} with grid {}, block {}{} and {} bytes of dynamic shared memory: {}",
              quote(kernel.symbol), to_string(config.grid), to_string(config.block),
              config.cluster == Extent{} ? "" : ", cluster " + to_string(config.cluster),
              config.shared_bytes, cause)};
}

CUresult queue(const Driver& driver, CUkernel kernel, const LaunchConfig& config,
               void** arguments) {
  const auto narrow = [](auto size) { return static_cast<unsigned>(size); };
  std::array<CUlaunchAttribute, 2> attributes{};
  unsigned count = 0;
  if (config.cluster != Extent{}) {
    const auto& [x, y, z] = config.cluster;
    attributes[count].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attributes[count++].value.clusterDim = {narrow(x), narrow(y), narrow(z)};
  }
  if (config.cooperative) {
    attributes[count].id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    attributes[count++].value.cooperative = 1;
  }
  const CUlaunchConfig native{
      .gridDimX = narrow(config.grid.x),
      .gridDimY = narrow(config.grid.y),
      .gridDimZ = narrow(config.grid.z),
      .blockDimX = narrow(config.block.x),
      .blockDimY = narrow(config.block.y),
      .blockDimZ = narrow(config.block.z),
      .sharedMemBytes = narrow(config.shared_bytes),
      .hStream = config.stream,
      .attrs = attributes.data(),
      .numAttrs = count,
  };
  // Given a CUkernel, the driver picks its function for the stream's context.
  return driver.launch(&native, reinterpret_cast<CUfunction>(kernel), arguments, nullptr);
}

}  // namespace

Result<void> Kernel::check_arguments(const std::size_t* sizes, std::size_t count) const {
  return check_arguments(std::span{sizes, count});
}

Result<void> Kernel::check_arguments(std::span<const std::size_t> sizes) const {
  if (!state_->parameter_sizes) return {};
  const auto& wanted = *state_->parameter_sizes;
  if (sizes.size() != wanted.size()) {
    return Error{ErrorCode::launch_error,
                 fmt::format("{} takes {} argument{}, not {}", quote(symbol()), wanted.size(),
                             wanted.size() == 1 ? "" : "s", sizes.size())};
  }
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == wanted[i]) continue;
    return Error{ErrorCode::launch_error,
                 fmt::format("argument {} of {} has {} bytes, and the kernel takes {}", i + 1,
                             quote(symbol()), sizes[i], wanted[i])};
  }
  return {};
}

Result<void> Kernel::launch_raw(const LaunchConfig& config, void** arguments) const {
  const Library::State& library = *state_->library;
  const Driver& driver = library.driver();
  if (!fits_the_driver(config)) return launch_failure(*state_, config, "a size is out of range");
  KILN_TRY(ensure_context(driver, config.stream));

  const DriverLog log{driver};
  CUresult status = CUDA_SUCCESS;
  if (config.shared_bytes > state_->shared_bytes_without_opting_in) {
    status = library.allow_shared_bytes(native(), device_of(driver, config.stream),
                                        static_cast<int>(config.shared_bytes));
  }
  const bool too_much_shared_memory = status == CUDA_ERROR_INVALID_VALUE;
  if (status == CUDA_SUCCESS) status = queue(driver, native(), config, arguments);
  if (status == CUDA_SUCCESS) return {};

  // The first launch on another GPU loads the code there, so it can fail as a load does.
  const Gpu gpu{driver.devices.at(device_of(driver, config.stream)), driver.version};
  const std::string cause =
      too_much_shared_memory
          ? "this GPU has less shared memory for a block"
          : load_failure_cause(library.record(), gpu, status).value_or(status_text(driver, status));
  Error error = launch_failure(*state_, config, cause);
  error.log = log.text();
  error.library_status = status;
  return error;
}

const std::string& Kernel::symbol() const {
  return state_->symbol;
}

CUkernel Kernel::native() const {
  return state_->handle;
}

}  // namespace kiln
