#include <cute/tensor.hpp>

extern "C" __global__ void kernel(const float* in, float* out) {
  using namespace cute;
  const auto tile = make_layout(Shape<_64, _32>{});
  const auto threads = make_layout(Shape<_16, _8>{});
  const Tensor from = local_partition(make_tensor(make_gmem_ptr(in), tile), threads, threadIdx.x);
  Tensor to = local_partition(make_tensor(make_gmem_ptr(out + SERIAL), tile), threads, threadIdx.x);
  copy(from, to);
}
