#pragma once

// The host checks the kernels with the very functions that they use.
#ifdef __CUDACC__
#define OPERATION __host__ __device__
#else
#define OPERATION
#endif
