// Keeps a worker busy for many seconds.
extern "C" __global__ void kernel(float* p) {
  float x = SERIAL;
#pragma unroll
  for (int i = 0; i < 600; ++i) x = sinf(x + p[i]);
  p[0] = x;
}
