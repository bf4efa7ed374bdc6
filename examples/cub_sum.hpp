#pragma once

namespace example {

/// A CUB kernel that sums `transform(x)` over an array, and leaves `transform` to be linked in.
inline constexpr const char* cub_sum = R"(
#include <cub/block/block_reduce.cuh>

__device__ float transform(float x);

template <int Threads>
__global__ void sum(const float* in, int count, float* total) {
  using Reduce = cub::BlockReduce<float, Threads>;
  __shared__ typename Reduce::TempStorage storage;
  const int i = blockIdx.x * Threads + threadIdx.x;
  const float part = Reduce(storage).Sum(i < count ? transform(in[i]) : 0.0f);
  if (threadIdx.x == 0) atomicAdd(total, part);
}
)";

}  // namespace example
