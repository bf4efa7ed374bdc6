#pragma once
#include "kiln_config.h"

// NVRTC has memcpy and memset built in.
#if __cplusplus >= 201103L
__KILN_FUNCTION void* memmove(void* __to, const void* __from, size_t __n) {
  char* __t = static_cast<char*>(__to);
  const char* __f = static_cast<const char*>(__from);
  if (reinterpret_cast<size_t>(__t) < reinterpret_cast<size_t>(__f)) {
    for (size_t __i = 0; __i < __n; ++__i) __t[__i] = __f[__i];
  } else {
    while (__n-- > 0) __t[__n] = __f[__n];
  }
  return __to;
}

__KILN_FUNCTION int memcmp(const void* __a, const void* __b, size_t __n) {
  const unsigned char* __x = static_cast<const unsigned char*>(__a);
  const unsigned char* __y = static_cast<const unsigned char*>(__b);
  for (size_t __i = 0; __i < __n; ++__i) {
    if (__x[__i] != __y[__i]) return __x[__i] - __y[__i];
  }
  return 0;
}

__KILN_FUNCTION void* memchr(const void* __bytes, int __c, size_t __n) {
  unsigned char* __p = static_cast<unsigned char*>(const_cast<void*>(__bytes));
  for (; __n > 0; --__n, ++__p) {
    if (*__p == static_cast<unsigned char>(__c)) return __p;
  }
  return nullptr;
}

__KILN_FUNCTION size_t strlen(const char* __s) {
  size_t __n = 0;
  while (__s[__n] != 0) ++__n;
  return __n;
}

__KILN_FUNCTION int strncmp(const char* __a, const char* __b, size_t __n) {
  for (; __n > 0; --__n, ++__a, ++__b) {
    if (*__a != *__b) return static_cast<unsigned char>(*__a) - static_cast<unsigned char>(*__b);
    if (*__a == 0) break;
  }
  return 0;
}

__KILN_FUNCTION int strcmp(const char* __a, const char* __b) {
  return strncmp(__a, __b, ~size_t(0));
}

__KILN_FUNCTION char* strcpy(char* __to, const char* __from) {
  for (size_t __i = 0; (__to[__i] = __from[__i]) != 0; ++__i) {}
  return __to;
}

__KILN_FUNCTION char* strncpy(char* __to, const char* __from, size_t __n) {
  for (size_t __i = 0; __i < __n; ++__i) __to[__i] = *__from != 0 ? *__from++ : '\0';
  return __to;
}

__KILN_FUNCTION char* strcat(char* __to, const char* __from) {
  strcpy(__to + strlen(__to), __from);
  return __to;
}

__KILN_FUNCTION char* strncat(char* __to, const char* __from, size_t __n) {
  char* __end = __to + strlen(__to);
  for (; __n > 0 && *__from != 0; --__n) *__end++ = *__from++;
  *__end = 0;
  return __to;
}

__KILN_FUNCTION char* strchr(const char* __s, int __c) {
  for (; *__s != static_cast<char>(__c); ++__s) {
    if (*__s == 0) return nullptr;
  }
  return const_cast<char*>(__s);
}

__KILN_FUNCTION char* strrchr(const char* __s, int __c) {
  const char* __last = nullptr;
  do {
    if (*__s == static_cast<char>(__c)) __last = __s;
  } while (*__s++ != 0);
  return const_cast<char*>(__last);
}

__KILN_FUNCTION char* strstr(const char* __s, const char* __part) {
  for (const size_t __n = strlen(__part); strncmp(__s, __part, __n) != 0; ++__s) {
    if (*__s == 0) return nullptr;
  }
  return const_cast<char*>(__s);
}
#endif
