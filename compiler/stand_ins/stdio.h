#pragma once
#include "kiln_config.h"

// NVRTC has printf built in. Device code has no files.
#ifndef EOF
#define EOF (-1)
#endif

#if __cplusplus >= 201103L
__KILN_FUNCTION int puts(const char* __text) { return printf("%s\n", __text) < 0 ? EOF : 1; }
__KILN_FUNCTION int putchar(int __c) {
  return printf("%c", __c) < 0 ? EOF : static_cast<unsigned char>(__c);
}
#endif
