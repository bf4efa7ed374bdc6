// Its cubin has about 11 KB, which is usual for a small kernel with some mathematics in it.
extern "C" __global__ void kernel(float* x) {
  const float v = x[threadIdx.x];
  x[threadIdx.x] = sinf(v) * powf(v, x[0]) + tanf(v) + cosf(x[1]) + erff(v) + SERIAL;
}
