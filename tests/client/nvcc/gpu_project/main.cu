#include <algorithm>
#include <cstdio>
#include <vector>

__device__ int times_1001(int x) {
  return 1001 * x;
}

std::vector<void (*)(int*)>& launchers() {
  static std::vector<void (*)(int*)> all;
  return all;
}

int main() {
  int* on_device = nullptr;
  cudaMalloc(&on_device, sizeof(int));
  std::vector<int> results;
  for (const auto launch : launchers()) {
    launch(on_device);
    cudaMemcpy(&results.emplace_back(), on_device, sizeof(int), cudaMemcpyDeviceToHost);
  }
  std::sort(results.begin(), results.end());
  std::printf("%d %d\n", results.at(0), results.at(1));
}
