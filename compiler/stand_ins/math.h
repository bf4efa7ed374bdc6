#pragma once
#include "kiln_config.h"

// NVRTC has the functions built in, but none of the macros.

// <cuda/std/cmath> defines INFINITY and NAN without a check. From CUDA 12.9 it takes a second to
// compile, so it is not included here, and its warning of a macro defined twice is turned off.
#if __KILN_HAS_CCCL && __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 9
#include <cuda/std/cmath>
#elif __KILN_HAS_CCCL && !defined(INFINITY)
#pragma nv_diag_suppress 47
#endif

// NVRTC has no builtin for these. Outside a constant expression, it would divide at run time.
#if __cplusplus >= 201103L
struct __kiln_constants {
  static constexpr float __infinity = 1.0f / 0.0f;
  static constexpr float __nan = -(0.0f / 0.0f);  // NVRTC gives the quotient a minus sign.
};
#undef INFINITY
#define INFINITY (+::__kiln_constants::__infinity)
#undef NAN
#define NAN (+::__kiln_constants::__nan)
#elif !defined(INFINITY)
#define INFINITY (1.0f / 0.0f)
#define NAN (0.0f / 0.0f)
#endif
#ifndef HUGE_VAL
#define HUGE_VAL (static_cast<double>(INFINITY))
#endif
#ifndef HUGE_VALF
#define HUGE_VALF INFINITY
#endif

#ifndef FP_NAN
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#endif
// What ilogb gives on a GPU.
#ifndef FP_ILOGB0
#define FP_ILOGB0 (-2147483647 - 1)
#endif
#ifndef FP_ILOGBNAN
#define FP_ILOGBNAN (-2147483647 - 1)
#endif

#ifndef M_E
#define M_E 2.7182818284590452354
#endif
#ifndef M_LOG2E
#define M_LOG2E 1.4426950408889634074
#endif
#ifndef M_LOG10E
#define M_LOG10E 0.43429448190325182765
#endif
#ifndef M_LN2
#define M_LN2 0.69314718055994530942
#endif
#ifndef M_LN10
#define M_LN10 2.30258509299404568402
#endif
#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif
#ifndef M_PI_2
#define M_PI_2 1.57079632679489661923
#endif
#ifndef M_PI_4
#define M_PI_4 0.78539816339744830962
#endif
#ifndef M_1_PI
#define M_1_PI 0.31830988618379067154
#endif
#ifndef M_2_PI
#define M_2_PI 0.63661977236758134308
#endif
#ifndef M_2_SQRTPI
#define M_2_SQRTPI 1.12837916709551257390
#endif
#ifndef M_SQRT2
#define M_SQRT2 1.41421356237309504880
#endif
#ifndef M_SQRT1_2
#define M_SQRT1_2 0.70710678118654752440
#endif
#ifndef MAXFLOAT
#define MAXFLOAT 3.40282347e+38F
#endif

typedef float float_t;
typedef double double_t;

#if __cplusplus >= 201103L
#include "kiln_math_overloads.h"

namespace __kiln {
template <class _T> __device__ int __classify(_T __x, _T __least_normal) {
  if (isnan(__x)) return FP_NAN;
  if (isinf(__x)) return FP_INFINITE;
  if (__x == 0) return FP_ZERO;
  return fabs(__x) < __least_normal ? FP_SUBNORMAL : FP_NORMAL;
}
__KILN_FUNCTION int __classify(float __x) { return __classify(__x, 1.17549435e-38F); }
template <class _T> __device__ int __classify(_T __x) {
  return __classify(double(__x), 2.2250738585072014e-308);
}
template <class _X, class _Y> __device__ bool __less(_X __x, _Y __y) { return __x < __y; }
template <class _X, class _Y> __device__ bool __at_most(_X __x, _Y __y) { return __x <= __y; }
template <class _X, class _Y> __device__ bool __more(_X __x, _Y __y) { return __x > __y; }
template <class _X, class _Y> __device__ bool __at_least(_X __x, _Y __y) { return __x >= __y; }
}

// Variadic, so that they give way to CCCL's.
template <class... _T> __device__ int fpclassify(_T... __x) { return __kiln::__classify(__x...); }
template <class... _T> __device__ bool isnormal(_T... __x) {
  return __kiln::__classify(__x...) == FP_NORMAL;
}
template <class... _T> __device__ bool isless(_T... __x) { return __kiln::__less(__x...); }
template <class... _T> __device__ bool islessequal(_T... __x) { return __kiln::__at_most(__x...); }
template <class... _T> __device__ bool isgreater(_T... __x) { return __kiln::__more(__x...); }
template <class... _T> __device__ bool isgreaterequal(_T... __x) { return __kiln::__at_least(__x...); }
template <class... _T> __device__ bool islessgreater(_T... __x) {
  return __kiln::__less(__x...) || __kiln::__more(__x...);
}
template <class... _T> __device__ bool isunordered(_T... __x) {
  return !__kiln::__at_most(__x...) && !__kiln::__more(__x...);
}
#endif
