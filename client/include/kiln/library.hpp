#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "kiln/artifact.hpp"
#include "kiln/embedded.hpp"
#include "kiln/instantiate.hpp"
#include "kiln/launch_attributes.hpp"

#if __cplusplus >= 202002L
#include <span>
#endif

// Pointers to these are CUDA's CUlibrary, CUkernel and CUstream (which is also cudaStream_t).
// NOLINTBEGIN(readability-identifier-naming)
struct CUlib_st;
struct CUkern_st;
struct CUstream_st;
// NOLINTEND(readability-identifier-naming)

namespace kiln {

/// One to three sizes: `256`, or `{16, 16}`. They are checked at the launch.
struct Extent {
  constexpr Extent() = default;
  template <class X, class Y = int, class Z = int,
            class = std::enable_if_t<std::is_integral_v<X> && std::is_integral_v<Y> &&
                                     std::is_integral_v<Z>>>
  constexpr Extent(X width, Y height = 1, Z depth = 1)
      : x{static_cast<std::int64_t>(width)},
        y{static_cast<std::int64_t>(height)},
        z{static_cast<std::int64_t>(depth)} {}

  constexpr bool operator==(const Extent& other) const {
    return x == other.x && y == other.y && z == other.z;
  }
  constexpr bool operator!=(const Extent& other) const { return !(*this == other); }

  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;
};

struct LaunchConfig {
  Extent grid{};
  Extent block{};
  std::size_t shared_bytes = 0;   ///< Dynamic shared memory. Above 48 KB needs no opting in.
  CUstream_st* stream = nullptr;  ///< Null: the legacy default stream of the current context.
  Extent cluster{};               ///< Blocks in a cluster, unless the kernel fixes that itself.
  bool cooperative = false;       ///< Lets the kernel synchronise its whole grid.
};

/// What a kernel uses, and can be given, on one GPU.
struct KernelResources {
  int registers = 0;              ///< Of each thread.
  int max_threads_per_block = 0;  ///< What its registers and `__launch_bounds__` allow.
  std::size_t static_shared_bytes = 0;
  std::size_t max_dynamic_shared_bytes = 0;  ///< The most that `LaunchConfig` can ask for.
  std::size_t local_bytes = 0;               ///< Of each thread: its stack and spilled registers.
  std::size_t constant_bytes = 0;
};

/// How many of a kernel's blocks a GPU runs at once. All zero if it cannot run such a block.
struct Occupancy {
  int blocks_per_multiprocessor = 0;
  int blocks_per_gpu = 0;  ///< The grid that fills the GPU.
  double fraction = 0;     ///< Of the warps that a multiprocessor can hold, from 0 to 1.
};

/// A kernel that is ready to launch, from any thread and on any GPU that can run its code.
/// Cheap to copy, and keeps its library loaded.
class Kernel {
 public:
  struct State;
  explicit Kernel(std::shared_ptr<const State> state) : state_{std::move(state)} {}

  /// Queues the kernel and returns. The number and sizes of the arguments are checked against the
  /// kernel's own, with a driver for CUDA 12.4 or later.
  template <class... Arguments>
  Result<void> launch(const LaunchConfig& config, const Arguments&... arguments) const {
    static_assert((std::is_trivially_copyable_v<Arguments> && ...),
                  "a kernel's arguments are copied byte by byte");
    static_assert((!std::is_array_v<Arguments> && ...),
                  "pass a device pointer, or a struct that holds the array");
    std::array<void*, sizeof...(Arguments)> addresses{
        const_cast<void*>(static_cast<const void*>(std::addressof(arguments)))...};
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer's own size is what is meant.
    static constexpr std::array<std::size_t, sizeof...(Arguments)> sizes{sizeof(Arguments)...};
    if (auto fit = check_arguments(sizes.data(), sizes.size()); !fit) return fit;
    return launch_raw(config, addresses.data());
  }

  /// `arguments` has the address of each argument, as for `cuLaunchKernel`.
  Result<void> launch_raw(const LaunchConfig& config, void** arguments) const;

  /// A copy whose launches also have these attributes. They replace earlier ones of their kind.
  [[nodiscard]] Kernel with(const LaunchAttributes& attributes) const;

  /// This and the calls below are about the GPU of the calling thread's context.
  Result<KernelResources> resources() const;
  /// `shared_bytes` is the dynamic shared memory. Above 48 KB needs no opting in.
  Result<Occupancy> occupancy(const Extent& block, std::size_t shared_bytes = 0) const;
  /// The largest block among those that keep the most threads running, the grid that fills the GPU
  /// with it, and its dynamic shared memory. A `max_threads` of 0 leaves the limit to the kernel.
  Result<LaunchConfig> suggest_launch(std::size_t shared_bytes = 0, int max_threads = 0) const;
  /// The same for dynamic shared memory that depends on the number of threads in the block.
  Result<LaunchConfig> suggest_launch(const std::function<std::size_t(int)>& shared_bytes,
                                      int max_threads = 0) const;

  /// The name in the binary.
  const std::string& symbol() const;
  /// The `CUkernel`, valid while this or a copy lives.
  CUkern_st* native() const;

 private:
  Result<void> check_arguments(const std::size_t* sizes, std::size_t count) const;
#if __cplusplus >= 202002L
  /// Programs that were built before release 0.6.0 call this one.
  Result<void> check_arguments(std::span<const std::size_t> sizes) const;
#endif

  std::shared_ptr<const State> state_;
};

/// A `__device__`, `__constant__` or `__managed__` variable. Valid while its library is loaded.
struct Global {
  std::uint64_t address = 0;  ///< A `CUdeviceptr`.
  std::size_t bytes = 0;
};

/// Code that the driver has loaded. Cheap to copy, safe to share between threads, and unloaded
/// when the last copy and the last of its kernels are gone.
///
/// Calls act on the calling thread's CUDA context. A thread that has none is given the primary
/// context of device 0, as the CUDA runtime would do.
class Library {
 public:
  class State;
  explicit Library(std::shared_ptr<const State> state) : state_{std::move(state)} {}

  /// By a name expression that was asked for, or by its symbol. A repeat costs one hash lookup.
  Result<Kernel> kernel(std::string_view name) const;
  /// By name expression (with or without its `&`) or symbol. Each GPU has its own instance.
  Result<Global> global(std::string_view name) const;

  /// The `CUlibrary`, valid while this or a copy lives.
  CUlib_st* native() const;

 private:
  std::shared_ptr<const State> state_;
};

/// Loads a cubin, PTX or a fatbin with no service and no toolkit. The bytes are checked and copied.
Result<Library> load(std::string_view bytes, LoweredNames names = {});
Result<Library> load(const Embedded& code);

#if __cplusplus >= 202002L
inline Result<Library> load(std::span<const unsigned char> bytes, LoweredNames names = {}) {
  return load(std::string_view{reinterpret_cast<const char*>(bytes.data()), bytes.size()},
              std::move(names));
}

inline Result<Library> load(std::span<const std::byte> bytes, LoweredNames names = {}) {
  return load(std::string_view{reinterpret_cast<const char*>(bytes.data()), bytes.size()},
              std::move(names));
}
#endif

}  // namespace kiln
