#include <algorithm>

#include "client/gpu/launch_errors.hpp"
#include "client/gpu/state.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"

namespace kiln {
namespace {

unsigned narrow(auto size) {
  return static_cast<unsigned>(size);
}

std::vector<CUlaunchAttribute> attributes_of(const Kernel::State& kernel,
                                             const LaunchConfig& config) {
  std::vector<CUlaunchAttribute> attributes = kernel.attributes;
  // Overlap is only ever a permission, so a GPU that lacks it can run the kernels in order.
  std::erase_if(attributes, [&](const CUlaunchAttribute& attribute) {
    const Driver& driver = kernel.library->driver();
    const auto cannot_overlap = [](Architecture gpu) { return gpu.number < 90; };
    return attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
           std::ranges::any_of(driver.devices, cannot_overlap) &&
           cannot_overlap(driver.devices.at(device_of(driver, config.stream)));
  });
  if (config.cluster != Extent{}) {
    const auto& [x, y, z] = config.cluster;
    set_attribute(attributes, {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                               .value = {.clusterDim = {narrow(x), narrow(y), narrow(z)}}});
  }
  if (config.cooperative) {
    set_attribute(attributes, {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value = {.cooperative = 1}});
  }
  return attributes;
}

CUresult queue(const Kernel::State& kernel, const LaunchConfig& config, void** arguments) {
  std::vector<CUlaunchAttribute> attributes = attributes_of(kernel, config);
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
      .numAttrs = narrow(attributes.size()),
  };
  // Given a CUkernel, the driver picks its function for the stream's context.
  return kernel.library->driver().launch(&native, reinterpret_cast<CUfunction>(kernel.handle),
                                         arguments, nullptr);
}

}  // namespace

Result<void> Kernel::check_arguments(const std::size_t* sizes, std::size_t count) const {
  return check_arguments(std::span{sizes, count});
}

Result<void> Kernel::check_arguments(std::span<const std::size_t> sizes) const {
  if (!state_->parameter_sizes) return {};
  const auto& wanted = *state_->parameter_sizes;
  if (sizes.size() != wanted.size()) {
    return Error{
        ErrorCode::launch_error,
        fmt::format("{} takes {} argument{}, not {}, so pass one for each of its parameters",
                    quote(symbol()), wanted.size(), wanted.size() == 1 ? "" : "s", sizes.size())};
  }
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == wanted[i]) continue;
    return Error{ErrorCode::launch_error,
                 fmt::format("argument {} of {} has {} bytes, and the kernel takes {}, so convert "
                             "it to the parameter's type",
                             i + 1, quote(symbol()), sizes[i], wanted[i])};
  }
  return {};
}

Result<void> Kernel::launch_raw(const LaunchConfig& config, void** arguments) const {
  const Library::State& library = *state_->library;
  const Driver& driver = library.driver();
  KILN_TRY(check_sizes(*state_, config));
  KILN_TRY(ensure_context(driver, config.stream));

  const DriverLog log{driver};
  CUresult status = CUDA_SUCCESS;
  if (config.shared_bytes > state_->shared_bytes_without_opting_in) {
    status = library.allow_shared_bytes(native(), device_of(driver, config.stream),
                                        static_cast<int>(config.shared_bytes));
  }
  if (status == CUDA_SUCCESS) status = queue(*state_, config, arguments);
  if (status == CUDA_SUCCESS) return {};
  return launch_failure(*state_, config, status, log.text());
}

const std::string& Kernel::symbol() const {
  return state_->symbol;
}

CUkernel Kernel::native() const {
  return state_->handle;
}

}  // namespace kiln
