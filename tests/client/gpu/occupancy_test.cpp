#include <cuda.h>

#include "kiln/client.hpp"
#include "tests/support/gpu.hpp"
#include "tests/support/service.hpp"

namespace kiln::test {
namespace {

using example::call_driver;

constexpr const char* kernels = R"(
__constant__ int table[64];

__device__ __forceinline__ void use_all_memories(int* out, int i) {
  __shared__ volatile int fixed[256];
  extern __shared__ volatile int dynamic[];
  volatile int local[32];
  local[i % 32] = table[i % 64];
  fixed[i % 256] = 3;
  dynamic[i] = 4;
  *out = local[(i + *out * 32) % 32] + fixed[i % 256] + dynamic[i];
}
extern "C" __global__ void any_block(int* out, int i) { use_all_memories(out, i); }
extern "C" __global__ void __launch_bounds__(192) bounded(int* out, int i) { use_all_memories(out, i); }
)";

/// One kernel, loaded by Kiln and again as a module of its own, about which the driver is asked.
struct LoadedTwice {
  LoadedTwice(const std::string& cubin, const char* name)
      : kernel{load(cubin)->kernel(name).value()} {
    call_driver("cuCtxGetDevice", &device);
    call_driver("cuModuleLoadData", &module, cubin.c_str());
    call_driver("cuModuleGetFunction", &function, module, name);
    most_shared_bytes = of_device(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) -
                        of_function(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    call_driver("cuFuncSetAttribute", function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                static_cast<int>(most_shared_bytes));
  }
  ~LoadedTwice() { example::try_driver("cuModuleUnload", module); }
  LoadedTwice(const LoadedTwice&) = delete;
  LoadedTwice& operator=(const LoadedTwice&) = delete;

  int of_device(CUdevice_attribute attribute) const {
    int value = 0;
    call_driver("cuDeviceGetAttribute", &value, attribute, device);
    return value;
  }

  int of_function(CUfunction_attribute attribute) const {
    int value = 0;
    call_driver("cuFuncGetAttribute", &value, attribute, function);
    return value;
  }

  Kernel kernel;
  CUdevice device = 0;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  static inline std::size_t most_shared_bytes =
      0;  // For the driver's callback, which has no state.
};

void check_resources(const LoadedTwice& both) {
  const KernelResources resources = both.kernel.resources().value();
  CHECK(resources.registers == both.of_function(CU_FUNC_ATTRIBUTE_NUM_REGS));
  CHECK(resources.max_threads_per_block ==
        both.of_function(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
  CHECK(int(resources.static_shared_bytes) ==
        both.of_function(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
  CHECK(int(resources.local_bytes) == both.of_function(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
  CHECK(int(resources.constant_bytes) == both.of_function(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES));
  CHECK(resources.max_dynamic_shared_bytes == LoadedTwice::most_shared_bytes);
  CHECK(resources.local_bytes >= 128);
  CHECK(resources.constant_bytes >= 256);
}

void check_occupancy(const LoadedTwice& both) {
  const std::size_t most = LoadedTwice::most_shared_bytes;
  for (const std::size_t bytes : {0UL, 20'000UL, 48 * 1024UL, 60'000UL, most, 50'000UL}) {
    for (const int threads : {32, 100, 192}) {
      CAPTURE(bytes, threads);
      const Occupancy occupancy = both.kernel.occupancy(threads, bytes).value();
      int blocks = 0;
      call_driver("cuOccupancyMaxActiveBlocksPerMultiprocessor", &blocks, both.function, threads,
                  bytes);
      CHECK(blocks > 0);
      CHECK(occupancy.blocks_per_multiprocessor == blocks);
      CHECK(occupancy.blocks_per_gpu ==
            blocks * both.of_device(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
    }
  }
  CHECK(both.kernel.occupancy(32, most + 1)->blocks_per_multiprocessor == 0);
}

void check_suggestions(const LoadedTwice& both) {
  const auto check = [&](const LaunchConfig& config, CUoccupancyB2DSize of_block, std::size_t bytes,
                         int limit) {
    CAPTURE(bytes, limit);
    int grid = 0;
    int block = 0;
    call_driver("cuOccupancyMaxPotentialBlockSize", &grid, &block, both.function, of_block, bytes,
                limit);
    CHECK(config.grid.x == grid);
    CHECK(config.block.x == block);
    CHECK(config.shared_bytes == (of_block ? of_block(block) : bytes));

    const DeviceArray<int> out{{0}};
    const int last = static_cast<int>(config.shared_bytes / sizeof(int)) - 1;
    both.kernel.launch(config, out.data(), last).value();
    CHECK(out.read().front() == 7);
  };
  const CUoccupancyB2DSize growing = [](int threads) -> std::size_t {
    return threads > 640 ? LoadedTwice::most_shared_bytes : 50'000 + 4 * threads;
  };
  check(both.kernel.suggest_launch(16).value(), nullptr, 16, 0);
  check(both.kernel.suggest_launch(16, 160).value(), nullptr, 16, 160);
  check(both.kernel.suggest_launch(60'000).value(), nullptr, 60'000, 0);
  check(both.kernel.suggest_launch(growing).value(), growing, 0, 0);
}

TEST_CASE("Resources, occupancy and suggested launches are the driver's own", "[gpu]") {
  require_gpu();
  const Service service;
  const Client client{service.settings()};
  const std::string cubin = client.bytes(client.compile({.source = kernels})->handle).value();

  for (const char* name : {"any_block", "bounded"}) {
    INFO(name);
    // Each starts from a kernel that has not opted in to more shared memory.
    check_resources({cubin, name});
    check_occupancy({cubin, name});
    check_suggestions({cubin, name});
  }
}

}  // namespace
}  // namespace kiln::test
