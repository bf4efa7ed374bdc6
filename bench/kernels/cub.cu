#include <cub/block/block_reduce.cuh>

extern "C" __global__ void kernel(const float* in, int count, float* total) {
  using Reduce = cub::BlockReduce<float, 256>;
  __shared__ Reduce::TempStorage storage;
  const int i = blockIdx.x * 256 + threadIdx.x;
  const float part = Reduce(storage).Sum(i < count ? in[i] * SERIAL : 0.0f);
  if (threadIdx.x == 0) atomicAdd(total, part);
}
