#pragma once
#include "kiln_config.h"

// As in the "C" locale.
#if __cplusplus >= 201103L
__KILN_FUNCTION int isdigit(int __c) { return __c >= '0' && __c <= '9'; }
__KILN_FUNCTION int islower(int __c) { return __c >= 'a' && __c <= 'z'; }
__KILN_FUNCTION int isupper(int __c) { return __c >= 'A' && __c <= 'Z'; }
__KILN_FUNCTION int isalpha(int __c) { return islower(__c) || isupper(__c); }
__KILN_FUNCTION int isalnum(int __c) { return isalpha(__c) || isdigit(__c); }
__KILN_FUNCTION int isxdigit(int __c) { return isdigit(__c) || ((__c | 32) >= 'a' && (__c | 32) <= 'f'); }
__KILN_FUNCTION int isblank(int __c) { return __c == ' ' || __c == '\t'; }
__KILN_FUNCTION int isspace(int __c) { return __c == ' ' || (__c >= '\t' && __c <= '\r'); }
__KILN_FUNCTION int iscntrl(int __c) { return (__c >= 0 && __c < ' ') || __c == 127; }
__KILN_FUNCTION int isprint(int __c) { return __c >= ' ' && __c <= '~'; }
__KILN_FUNCTION int isgraph(int __c) { return __c > ' ' && __c <= '~'; }
__KILN_FUNCTION int ispunct(int __c) { return isgraph(__c) && !isalnum(__c); }
__KILN_FUNCTION int tolower(int __c) { return isupper(__c) ? __c + 32 : __c; }
__KILN_FUNCTION int toupper(int __c) { return islower(__c) ? __c - 32 : __c; }
#endif
