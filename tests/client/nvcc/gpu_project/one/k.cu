// Defines nothing external, and differs from the other k.cu only in the device's pass.
#include <vector>

__device__ int times_1001(int x);
std::vector<void (*)(int*)>& launchers();

namespace {

__device__ __noinline__ int value() {
#ifdef __CUDA_ARCH__
  return 1;
#else
  return 0;
#endif
}

__global__ void store(int* x) {
  *x = times_1001(value());
}

void launch(int* x) {
  store<<<1, 1>>>(x);
}

const bool is_listed = (launchers().push_back(launch), true);

}  // namespace
