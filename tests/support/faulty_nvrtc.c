// The real NVRTC with the faults that an audit is for. In PTX from a precompiled header, 1111
// becomes 2222. A source with the word ENDLESS only ever compiles from such a header.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <nvrtc.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(function)*)dlsym(RTLD_NEXT, #function))

static bool is_endless;
static bool uses_header;

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name,
                               int count, const char* const* headers, const char* const* names) {
  is_endless = strstr(source, "ENDLESS");
  return REAL(nvrtcCreateProgram)(program, source, name, count, headers, names);
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  uses_header = count > 0 && strstr(options[0], "--use-pch");
  while (is_endless && !uses_header) sleep(1);
  return REAL(nvrtcCompileProgram)(program, count, options);
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* ptx) {
  const nvrtcResult status = REAL(nvrtcGetPTX)(program, ptx);
  char* number = uses_header ? strstr(ptx, " 1111;") : NULL;
  if (number) memset(number + 1, '2', 4);
  return status;
}
