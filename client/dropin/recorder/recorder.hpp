#pragma once

// libkiln-record.so, which `kiln nvcc` preloads on a miss. It replaces the libc calls through which
// nvcc, the shell, GCC and the assembler find files, programs and variables, and notes each in the
// trace. It judges nothing: client/nvcc/whole/observations.cpp does.
//
// The replacements have names of their own and take libc's by `asm`, so that no declaration or
// macro of libc's headers applies to them.

#include <dlfcn.h>

#include "client/dropin/recorder/trace.hpp"

namespace kiln::trace {

inline constinit Writer writer{Writer::Numbering::own_number};

/// What `stat` says. Keeps `errno`.
inline Finding find(const char* path, int directory = AT_FDCWD, int flags = 0) {
  const int saved = errno;
  Finding finding;
  if (::syscall(SYS_newfstatat, directory, path, &finding.status, flags) != 0) {
    finding.error = errno;
  }
  errno = saved;
  return finding;
}

/// libc's own function. Without a version, glibc before 2.36 gives the oldest.
template <class Function>
Function* next(const char* name, const char* version = nullptr) {
  return reinterpret_cast<Function*>(version ? ::dlvsym(RTLD_NEXT, name, version)
                                             : ::dlsym(RTLD_NEXT, name));
}

}  // namespace kiln::trace

/// Starts the definition of the function that replaces libc's `name`.
#define KILN_REPLACE(result, name, ...)                      \
  extern "C" result replaced_##name(__VA_ARGS__) asm(#name); \
  extern "C" result replaced_##name(__VA_ARGS__)

/// Has the replacement of libc's `name` replace `other` too.
#define KILN_ALSO(other, name) \
  extern "C" [[gnu::alias(#name)]] decltype(replaced_##name) other##_alias asm(#other)
