#pragma once
#include "kiln_config.h"

// NVRTC has malloc, free, abs, labs and llabs built in.
#ifndef EXIT_SUCCESS
#define EXIT_SUCCESS 0
#endif
#ifndef EXIT_FAILURE
#define EXIT_FAILURE 1
#endif
#ifndef RAND_MAX
#define RAND_MAX 2147483647
#endif

typedef struct { int quot, rem; } div_t;
typedef struct { long quot, rem; } ldiv_t;
typedef struct { long long quot, rem; } lldiv_t;

#if __cplusplus >= 201103L
__KILN_FUNCTION div_t div(int __x, int __y) { return {__x / __y, __x % __y}; }
__KILN_FUNCTION ldiv_t ldiv(long __x, long __y) { return {__x / __y, __x % __y}; }
__KILN_FUNCTION lldiv_t lldiv(long long __x, long long __y) { return {__x / __y, __x % __y}; }
__KILN_FUNCTION ldiv_t div(long __x, long __y) { return ldiv(__x, __y); }
__KILN_FUNCTION lldiv_t div(long long __x, long long __y) { return lldiv(__x, __y); }

__KILN_FUNCTION void abort() { __trap(); }

__KILN_FUNCTION void* calloc(size_t __count, size_t __size) {
  if (__size != 0 && __count > ~size_t(0) / __size) return nullptr;
  void* __block = malloc(__count * __size);
  return __block ? memset(__block, 0, __count * __size) : nullptr;
}
#endif
