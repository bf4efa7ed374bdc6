__device__ int twice(int x) { return 2 * x; }
extern "C" __global__ void embedded(int* x) { *x = twice(*x); }
