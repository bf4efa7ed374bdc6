#pragma once
#include "kiln_config.h"
#if __KILN_HAS_CCCL
#include <cuda/std/cstddef>
#endif

// NVRTC has size_t, ptrdiff_t and NULL built in.
#if __cplusplus >= 201103L
typedef decltype(nullptr) nullptr_t;
typedef long double max_align_t;
#endif

// CCCL's is no constant expression, and an old NVRTC has no __builtin_offsetof.
#undef offsetof
#define offsetof(type, member) ((::size_t)__INTADDR__(&((type*)0)->member))
