#pragma once

#include <kiln/headers.hpp>

namespace example {

/// The library's device code. A user's own "operator.cuh" replaces the one here, which sums.
inline const kiln::Headers& device_headers() {
  static const kiln::Headers headers{{"operator.cuh", R"(
template <class T> __device__ T transform(T x) { return x; }
template <class T> __device__ T combine(T a, T b) { return a + b; }
)"},
                                     {"reduce_block.cuh", R"(
#include "operator.cuh"

template <class T>
__device__ T reduce_warp(T value) {
  for (int step = 16; step > 0; step /= 2) value = combine(value, __shfl_xor_sync(~0u, value, step));
  return value;
}

// Only the first warp gets the result.
template <int Threads, class T>
__device__ T reduce_block(T value, T identity) {
  __shared__ T of_warp[Threads / 32];
  value = reduce_warp(value);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  return reduce_warp(threadIdx.x < Threads / 32 ? of_warp[threadIdx.x] : identity);
}
)"},
                                     {"kernels.cuh", R"(
#include "reduce_block.cuh"

template <class In, class Out, int Threads>
__global__ void __launch_bounds__(Threads)
    reduce_input(const In* in, size_t count, Out identity, Out* parts) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");  // reduce_parts may start now.
#endif
  Out value = identity;
  const size_t stride = size_t(gridDim.x) * Threads;
  for (size_t i = size_t(blockIdx.x) * Threads + threadIdx.x; i < count; i += stride) {
    value = combine(value, transform(Out(in[i])));
  }
  value = reduce_block<Threads>(value, identity);
  if (threadIdx.x == 0) parts[blockIdx.x] = value;
}

template <class Out, int Threads>
__global__ void __launch_bounds__(Threads)
    reduce_parts(const Out* parts, int count, Out identity, Out* result) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");  // Until reduce_input has finished.
#endif
  Out value = identity;
  for (int i = threadIdx.x; i < count; i += Threads) value = combine(value, parts[i]);
  value = reduce_block<Threads>(value, identity);
  if (threadIdx.x == 0) *result = value;
}
)"}};
  return headers;
}

}  // namespace example
