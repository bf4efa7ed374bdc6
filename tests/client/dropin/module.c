// A library that is linked against NVRTC, and compiles from its constructor.

#include <nvrtc.h>
#include <stdio.h>

// The loader fills this in before any code of the library runs.
static nvrtcResult (*volatile compile)(nvrtcProgram, int, const char* const*) = nvrtcCompileProgram;

static void show(const char* source) {
  static char ptx[10000];
  nvrtcProgram program = NULL;
  nvrtcCreateProgram(&program, source, "k.cu", 0, NULL, NULL);
  const nvrtcResult status = compile(program, 0, NULL);
  nvrtcGetPTX(program, ptx);
  nvrtcDestroyProgram(&program);
  printf("%d %s\n", status, ptx);
  fflush(stdout);
}

__attribute__((constructor)) static void start(void) {
  show("__global__ void first() {}");
  show("__global__ void second() {}");
}
