#pragma once
#include "kiln_config.h"
#if __KILN_HAS_CCCL
#include <cuda/std/climits>
#endif

#if !__KILN_HAS_CCCL
#define CHAR_BIT 8
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#if '\xff' > 0
#define CHAR_MIN 0
#define CHAR_MAX UCHAR_MAX
#else
#define CHAR_MIN SCHAR_MIN
#define CHAR_MAX SCHAR_MAX
#endif
#define SHRT_MIN (-SHRT_MAX - 1)
#define SHRT_MAX 0x7fff
#define USHRT_MAX 0xffff
#define INT_MIN (-INT_MAX - 1)
#define INT_MAX 0x7fffffff
#define LONG_MIN (-LONG_MAX - 1)
#define LLONG_MIN (-LLONG_MAX - 1)
#define LLONG_MAX 0x7fffffffffffffffLL
#endif

// CCCL gives these other types.
#undef UINT_MAX
#define UINT_MAX 0xffffffffU
#undef LONG_MAX
#define LONG_MAX 0x7fffffffffffffffL
#undef ULONG_MAX
#define ULONG_MAX 0xffffffffffffffffUL
#undef ULLONG_MAX
#define ULLONG_MAX 0xffffffffffffffffULL
