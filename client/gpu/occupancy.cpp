// What a kernel uses of a GPU, and how many of its blocks the GPU runs at once.

#include <algorithm>

#include "client/gpu/diagnosis.hpp"
#include "client/gpu/launch_errors.hpp"
#include "client/gpu/state.hpp"
#include "client/gpu/status_text.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"

namespace kiln {
namespace {

constexpr int warp_size = 32;

int in_whole_warps(int threads) {
  return (threads + warp_size - 1) / warp_size * warp_size;
}

/// Asks the driver about one kernel on one device.
class Questions {
 public:
  Questions(CUdevice device, const Kernel::State& kernel)
      : driver_{kernel.library->driver()}, device_{device}, kernel_{kernel} {}

  Result<int> of_kernel(CUfunction_attribute attribute) const {
    int value = 0;
    KILN_TRY(check(driver_.kernel_attribute(&value, attribute, kernel_.handle, device_)));
    return value;
  }

  Result<int> of_device(CUdevice_attribute attribute) const {
    int value = 0;
    KILN_TRY(check(driver_.device_attribute(&value, attribute, device_)));
    return value;
  }

  /// For a block within the kernel's limits. The device must be that of the current context.
  Result<int> blocks_per_multiprocessor(int threads, std::size_t shared_bytes) const {
    // Without the opt-in that a launch would make, the driver answers 0.
    if (shared_bytes > kernel_.shared_bytes_without_opting_in) {
      KILN_TRY(check(kernel_.library->allow_shared_bytes(kernel_.handle, device_,
                                                         static_cast<int>(shared_bytes))));
    }
    CUfunction function = nullptr;
    int blocks = 0;
    KILN_TRY(check(driver_.kernel_function(&function, kernel_.handle)));
    KILN_TRY(check(driver_.active_blocks(&blocks, function, threads, shared_bytes)));
    return blocks;
  }

 private:
  Result<void> check(CUresult status) const {
    if (status == CUDA_SUCCESS) return {};
    // The first question on another GPU loads the code there, so it can fail as a load does.
    const Gpu gpu{driver_.devices.at(device_), driver_.version};
    const auto cause = load_failure_cause(kernel_.library->record(), gpu, status);
    return Error{ErrorCode::load_error,
                 fmt::format("cannot ask the driver about {}: {}", quote(kernel_.symbol),
                             cause.value_or(status_text(driver_, status))),
                 "", status};
  }

  const Driver& driver_;
  CUdevice device_;
  const Kernel::State& kernel_;
};

Result<CUdevice> callers_device(const Kernel::State& kernel) {
  KILN_TRY(ensure_context(kernel.library->driver()));
  return current_device(kernel.library->driver());
}

}  // namespace

Result<KernelResources> resources_on(CUdevice device, const Kernel::State& kernel) {
  const Questions ask{device, kernel};
  KernelResources resources;
  resources.registers = KILN_TRY(ask.of_kernel(CU_FUNC_ATTRIBUTE_NUM_REGS));
  resources.max_threads_per_block =
      KILN_TRY(ask.of_kernel(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
  resources.static_shared_bytes = KILN_TRY(ask.of_kernel(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
  resources.local_bytes = KILN_TRY(ask.of_kernel(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
  resources.constant_bytes = KILN_TRY(ask.of_kernel(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES));
  const std::size_t shared_bytes =
      KILN_TRY(ask.of_device(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
  resources.max_dynamic_shared_bytes = shared_bytes - resources.static_shared_bytes;
  return resources;
}

Result<KernelResources> Kernel::resources() const {
  const CUdevice device = KILN_TRY(callers_device(*state_));
  return resources_on(device, *state_);
}

Result<Occupancy> Kernel::occupancy(const Extent& block, std::size_t shared_bytes) const {
  if (!is_in_range(block)) {
    return Error{
        ErrorCode::bad_request,
        fmt::format("a size of the block for {} is out of range, so keep each from 1 to 2^31 - 1",
                    quote(symbol()))};
  }
  const CUdevice device = KILN_TRY(callers_device(*state_));
  const KernelResources limits = KILN_TRY(resources_on(device, *state_));
  if (count_of(block) > limits.max_threads_per_block ||
      shared_bytes > limits.max_dynamic_shared_bytes) {
    return Occupancy{};
  }

  const Questions ask{device, *state_};
  const auto threads = static_cast<int>(count_of(block));
  const int blocks = KILN_TRY(ask.blocks_per_multiprocessor(threads, shared_bytes));
  const int multiprocessors = KILN_TRY(ask.of_device(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
  const double room = KILN_TRY(ask.of_device(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR));
  return Occupancy{.blocks_per_multiprocessor = blocks,
                   .blocks_per_gpu = blocks * multiprocessors,
                   .fraction = blocks * in_whole_warps(threads) / room};
}

Result<LaunchConfig> Kernel::suggest_launch(std::size_t shared_bytes, int max_threads) const {
  return suggest_launch([shared_bytes](int) { return shared_bytes; }, max_threads);
}

// This is the search of cuOccupancyMaxPotentialBlockSize. That call's callback can carry no state,
// and it passes over every block whose shared memory needs the opt-in.
Result<LaunchConfig> Kernel::suggest_launch(const std::function<std::size_t(int)>& shared_bytes,
                                            int max_threads) const {
  if (!shared_bytes || max_threads < 0) {
    return Error{
        ErrorCode::bad_request,
        "suggest_launch was given an empty function or a negative max_threads, so pass 0 for none"};
  }
  const CUdevice device = KILN_TRY(callers_device(*state_));
  const KernelResources limits = KILN_TRY(resources_on(device, *state_));
  const Questions ask{device, *state_};
  const int multiprocessors = KILN_TRY(ask.of_device(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
  int largest = limits.max_threads_per_block;
  if (max_threads > 0) largest = std::min(largest, max_threads);

  LaunchConfig best;
  int most_running = 0;
  for (int threads = largest; threads > 0; threads = in_whole_warps(threads) - warp_size) {
    const std::size_t bytes = shared_bytes(threads);
    if (bytes > limits.max_dynamic_shared_bytes) continue;
    const int blocks = KILN_TRY(ask.blocks_per_multiprocessor(threads, bytes));
    if (blocks * threads <= most_running) continue;
    most_running = blocks * threads;
    best = {.grid = blocks * multiprocessors, .block = threads, .shared_bytes = bytes};
  }
  if (most_running > 0) return best;
  return Error{
      ErrorCode::launch_error,
      fmt::format(
          "no block of {} fits this GPU, so ask for at most {} bytes of dynamic shared memory",
          quote(symbol()), limits.max_dynamic_shared_bytes)};
}

}  // namespace kiln
