#pragma once
#include "kiln_config.h"
#if __KILN_HAS_CCCL
#include <cuda/std/cstdint>
#endif
#include "limits.h"

// The types are those that CCCL declares, since the two meet in many sources. So int64_t is a
// long long, and a fast type is no wider than it must be.
typedef signed char int8_t, int_least8_t, int_fast8_t;
typedef unsigned char uint8_t, uint_least8_t, uint_fast8_t;
typedef short int16_t, int_least16_t, int_fast16_t;
typedef unsigned short uint16_t, uint_least16_t, uint_fast16_t;
typedef int int32_t, int_least32_t, int_fast32_t;
typedef unsigned int uint32_t, uint_least32_t, uint_fast32_t;
typedef long long int64_t, int_least64_t, int_fast64_t;
typedef unsigned long long uint64_t, uint_least64_t, uint_fast64_t;
typedef long long intptr_t, intmax_t;
typedef unsigned long long uintptr_t, uintmax_t;

#if !__KILN_HAS_CCCL
#define INT8_MIN SCHAR_MIN
#define INT8_MAX SCHAR_MAX
#define UINT8_MAX UCHAR_MAX
#define INT_FAST8_MIN SCHAR_MIN
#define INT_FAST8_MAX SCHAR_MAX
#define UINT_FAST8_MAX UCHAR_MAX
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define UINT16_MAX USHRT_MAX
#define INT_FAST16_MIN SHRT_MIN
#define INT_FAST16_MAX SHRT_MAX
#define UINT_FAST16_MAX USHRT_MAX
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
#define INT_FAST32_MIN INT_MIN
#define INT_FAST32_MAX INT_MAX
#define UINT_FAST32_MAX UINT_MAX
#define INT64_MIN LLONG_MIN
#define INT64_MAX LLONG_MAX
#define UINT64_MAX ULLONG_MAX
#define INT_FAST64_MIN LLONG_MIN
#define INT_FAST64_MAX LLONG_MAX
#define UINT_FAST64_MAX ULLONG_MAX
#endif

// Only a late CCCL has these.
#ifndef INT_LEAST8_MIN
#define INT_LEAST8_MIN INT8_MIN
#define INT_LEAST8_MAX INT8_MAX
#define UINT_LEAST8_MAX UINT8_MAX
#define INT_LEAST16_MIN INT16_MIN
#define INT_LEAST16_MAX INT16_MAX
#define UINT_LEAST16_MAX UINT16_MAX
#define INT_LEAST32_MIN INT32_MIN
#define INT_LEAST32_MAX INT32_MAX
#define UINT_LEAST32_MAX UINT32_MAX
#define INT_LEAST64_MIN INT64_MIN
#define INT_LEAST64_MAX INT64_MAX
#define UINT_LEAST64_MAX UINT64_MAX
#endif
#undef INTPTR_MIN
#define INTPTR_MIN INT64_MIN
#undef INTPTR_MAX
#define INTPTR_MAX INT64_MAX
#undef UINTPTR_MAX
#define UINTPTR_MAX UINT64_MAX
#undef INTMAX_MIN
#define INTMAX_MIN INT64_MIN
#undef INTMAX_MAX
#define INTMAX_MAX INT64_MAX
#undef UINTMAX_MAX
#define UINTMAX_MAX UINT64_MAX
#undef PTRDIFF_MIN
#define PTRDIFF_MIN LONG_MIN
#undef PTRDIFF_MAX
#define PTRDIFF_MAX LONG_MAX
#undef SIZE_MAX
#define SIZE_MAX ULONG_MAX

// CCCL's are casts, which #if cannot read.
#undef INT8_C
#define INT8_C(x) x
#undef INT16_C
#define INT16_C(x) x
#undef INT32_C
#define INT32_C(x) x
#undef INT64_C
#define INT64_C(x) x##LL
#undef INTMAX_C
#define INTMAX_C(x) x##LL
#undef UINT8_C
#define UINT8_C(x) x
#undef UINT16_C
#define UINT16_C(x) x
#undef UINT32_C
#define UINT32_C(x) x##U
#undef UINT64_C
#define UINT64_C(x) x##ULL
#undef UINTMAX_C
#define UINTMAX_C(x) x##ULL
