#pragma once
#include "kiln_std.h"

// Calls NVRTC's function of that name. Being variadic, it gives way to any overload of CCCL's.
#define __KILN_FORWARD(name) \
  template <class... _T>     \
  __device__ auto name(_T... __x) -> decltype(::name(__x...)) { return ::name(__x...); }

#if __cplusplus >= 201103L
namespace __kiln_std { __KILN_FORWARD(abs) __KILN_FORWARD(labs) __KILN_FORWARD(llabs) }
#else
namespace std { using ::abs; using ::labs; using ::llabs; }
#endif
