// An ordinary user of NVRTC and nvJitLink that knows nothing of Kiln. It plays the scene that its
// argument names and prints all that it sees, so that two runs can be compared.

#include <nvJitLink.h>
#include <nvrtc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// Such as 124. A scene leaves out the calls that an old toolkit does not have.
#ifndef TOOLKIT_VERSION
#define TOOLKIT_VERSION 132
#endif

#if TOOLKIT_VERSION >= 124
#define ANY_OR(type) NVJITLINK_INPUT_ANY
#else
#define ANY_OR(type) type
#endif

// 12.1 puts constants into every unit, and names them by its process id unless the unit has an
// external definition.
#if TOOLKIT_VERSION >= 123
#define NAMED_UNIT ""
#else
#define NAMED_UNIT "__device__ int names_the_unit = 1;"
#endif

#define SHOW(call) printf("%s: %d\n", #call, (int)(call))
#define WORDS(...) ((const char*[]){__VA_ARGS__, NULL})

typedef struct {
  char* data;
  size_t size;
} Bytes;

static const char* const saxpy =
    "extern \"C\" __global__ void saxpy(float a, float* x, float* y) { *y += a * *x; }\n";
static const char* const caller =
    "__device__ int twice(int);\nextern \"C\" __global__ void k(int* p) { *p = twice(*p); }\n";
static const char* const callee = "__device__ int twice(int x) { return 2 * x; }\n";

static int count(const char** words) {
  int n = 0;
  while (words[n]) ++n;
  return n;
}

static unsigned long hash(Bytes bytes) {
  unsigned long sum = 0;
  for (size_t i = 0; i < bytes.size; ++i) sum = sum * 1000003 + (unsigned char)bytes.data[i];
  return sum;
}

// With a mark behind it, which no getter may touch.
static Bytes room_for(size_t size) {
  Bytes bytes = {malloc(size + 1), size};
  memset(bytes.data, '#', size + 1);
  return bytes;
}

static Bytes fetch(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, size_t*),
                   nvrtcResult (*get)(nvrtcProgram, char*)) {
  size_t size = 0;
  if (get_size(program, &size) != NVRTC_SUCCESS) abort();
  Bytes bytes = room_for(size);
  if (get(program, bytes.data) != NVRTC_SUCCESS || bytes.data[size] != '#') abort();
  return bytes;
}

static void show_outputs(nvrtcProgram program) {
  const Bytes log = fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
  const Bytes ptx = fetch(program, nvrtcGetPTXSize, nvrtcGetPTX);
  const Bytes cubin = fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
  printf("log %zu: %s\n", log.size, log.data);
  printf("ptx %zu %lx, cubin %zu %lx\n", ptx.size, hash(ptx), cubin.size, hash(cubin));
  // These two hold the source's path. The links show that LTO-IR means the same.
  printf("ltoir %d, optixir %d\n", fetch(program, nvrtcGetLTOIRSize, nvrtcGetLTOIR).size > 0,
         fetch(program, nvrtcGetOptiXIRSize, nvrtcGetOptiXIR).size > 0);
#if TOOLKIT_VERSION >= 128
  SHOW(nvrtcGetPCHCreateStatus(program));
#endif
}

static nvrtcProgram create(const char* source, const char* name) {
  nvrtcProgram program = NULL;
  if (nvrtcCreateProgram(&program, source, name, 0, NULL, NULL) != NVRTC_SUCCESS) abort();
  return program;
}

static void show_compile(nvrtcProgram program, const char** options) {
  printf("compile: %s\n",
         nvrtcGetErrorString(nvrtcCompileProgram(program, count(options), options)));
  show_outputs(program);
}

static void show(const char* source, const char* name, const char** options) {
  nvrtcProgram program = create(source, name);
  show_compile(program, options);
  SHOW(nvrtcDestroyProgram(&program));
}

static void versions(void) {
  int major = 0, minor = 0, number = 0, architectures[100];
  SHOW(nvrtcVersion(&major, &minor));
  SHOW(nvrtcGetNumSupportedArchs(&number));
  SHOW(nvrtcGetSupportedArchs(architectures));
  printf("NVRTC %d.%d\n", major, minor);
  for (int i = 0; i < number; ++i) printf("sm_%d\n", architectures[i]);
#if TOOLKIT_VERSION >= 123
  unsigned link_major = 0, link_minor = 0;
  SHOW(nvJitLinkVersion(&link_major, &link_minor));
  printf("nvJitLink %u.%u\n", link_major, link_minor);
#endif
}

static void one(void) {
  show(saxpy, "saxpy.cu", WORDS("-arch=sm_90"));
}

static void names_and_headers(void) {
  char source[] =
      "#include \"gain.h\"\ntemplate <class T> __global__ void f(T* p) { *p = GAIN; }" NAMED_UNIT;
  char header[] = "#define GAIN 3\n", header_name[] = "gain.h", expression[] = "f<float>";
  nvrtcProgram program = NULL;
  SHOW(nvrtcCreateProgram(&program, source, NULL, 1, WORDS(header), WORDS(header_name)));
  SHOW(nvrtcAddNameExpression(program, expression));
  source[0] = header[0] = header_name[0] = expression[0] = '?';

  const char* lowered = "";
  SHOW(nvrtcGetLoweredName(program, "f<float>", &lowered));
  show_compile(program, WORDS("--gpu-architecture=sm_80", "-std=c++17"));
  SHOW(nvrtcGetLoweredName(program, "f<float>", &lowered));
  puts(lowered);
  SHOW(nvrtcGetLoweredName(program, "f< float >", &lowered));
  SHOW(nvrtcAddNameExpression(program, "f<int>"));
#if TOOLKIT_VERSION >= 123  // 12.1 crashes.
  SHOW(nvrtcGetLoweredName(program, NULL, &lowered));
  SHOW(nvrtcGetLoweredName(program, "f<float>", NULL));
  SHOW(nvrtcAddNameExpression(program, NULL));
#endif
  SHOW(nvrtcGetCUBINSize(program, NULL));
  SHOW(nvrtcGetPTX(program, NULL));
  SHOW(nvrtcDestroyProgram(&program));
  SHOW(program == NULL);
}

static void compiles(void) {
  versions();
  one();
  show(saxpy, "some/where/saxpy.cu", WORDS("-arch=compute_90", "-D", "UNUSED"));
  show(saxpy, "", (const char*[]){NULL});
  show(saxpy, "saxpy.cu", WORDS("-arch=compute_90", "-dlto"));
  show(saxpy, "saxpy.cu", WORDS("-arch=compute_90", "--optix-ir"));
  show(NAMED_UNIT, "empty.cu", WORDS("-arch=compute_90"));
  show("__global__ void k() { int unused; }", "../warns.cu", WORDS("-arch=sm_90"));
  names_and_headers();
}

static void compile_errors(void) {
  show("#include <cstdint>\n", "no_headers.cu", WORDS("-arch=sm_90"));
  show("#include <cuda_fp16.h>\n", "no_toolkit.cu", WORDS("-arch=sm_90"));
  nvrtcProgram program = create("__global__ void k() { oops; }", "/gone/wrong.cu");
  const char* lowered = NULL;
  SHOW(nvrtcAddNameExpression(program, "k"));
  show_compile(program, WORDS("-arch=sm_90"));
  SHOW(nvrtcGetLoweredName(program, "k", &lowered));
  SHOW(nvrtcAddNameExpression(program, "k"));
  show_compile(program, WORDS("-arch=sm_90", "-Doops="));
  SHOW(nvrtcDestroyProgram(&program));
}

static void misuse(void) {
  const char* const options[] = {"--no-such-option", "-arch=90",   "-arch=sm_999",
                                 "--arch=sm_90",     "-ftz true",  "",
                                 "-arch=native",     "--std=c++3", "--fdevice-syntax-only"};
  for (size_t i = 0; i < sizeof options / sizeof *options; ++i) {
    show(saxpy, "saxpy.cu", WORDS(options[i]));
  }
  show(saxpy, "saxpy.cu", WORDS("-arch=sm_80", "-arch=sm_90"));
  show("\xEF\xBB\xBF__global__ void k() {}", "bom.cu", WORDS("-arch=sm_90"));

  nvrtcProgram program = create(saxpy, "saxpy.cu"), none = NULL;
  size_t size = 0;
  show_outputs(program);
  SHOW(nvrtcCreateProgram(NULL, saxpy, "k.cu", 0, NULL, NULL));
  SHOW(nvrtcCreateProgram(&none, NULL, "k.cu", 0, NULL, NULL));
  SHOW(nvrtcCreateProgram(&none, saxpy, "k.cu", 1, NULL, NULL));
  SHOW(nvrtcCompileProgram(NULL, 0, NULL));
  SHOW(nvrtcCompileProgram(program, -1, NULL));
  SHOW(nvrtcCompileProgram(program, 1, NULL));
  SHOW(nvrtcGetPTXSize(NULL, &size));
  SHOW(nvrtcVersion(NULL, NULL));
  SHOW(nvrtcGetSupportedArchs(NULL));
#if TOOLKIT_VERSION >= 128
  SHOW(nvrtcSetFlowCallback(program, NULL, NULL));
#endif
  SHOW(nvrtcDestroyProgram(NULL));
  SHOW(nvrtcDestroyProgram(&program));
}

static void from_disk(void) {
  show("#include <gain.h>\n__global__ void k(int* p) { int unused; *p = GAIN; }", "k.cu",
       WORDS("-arch=sm_90", "-Iinclude"));
}

#if TOOLKIT_VERSION >= 128
static int cancel_when_told(void* calls, void* reserved) {
  (void)reserved;
  ++*(int*)calls;
  return access("cancel", F_OK) == 0;
}

static void cancellable(const char* source) {
  int calls = 0;
  nvrtcProgram program = create(source, "k.cu");
  SHOW(nvrtcSetFlowCallback(program, cancel_when_told, &calls));
  show_compile(program, WORDS("-arch=sm_90"));
  SHOW(calls > 0);
}
#endif

static Bytes compiled(const char* source, const char* architecture, const char* mode) {
  nvrtcProgram program = create(source, "part.cu");
  if (nvrtcCompileProgram(program, 2, WORDS(architecture, mode)) != NVRTC_SUCCESS) abort();
  Bytes bytes = fetch(program, nvrtcGetLTOIRSize, nvrtcGetLTOIR);
  if (bytes.size == 0) bytes = fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
  if (bytes.size == 0) bytes = fetch(program, nvrtcGetPTXSize, nvrtcGetPTX);
  nvrtcDestroyProgram(&program);
  return bytes;
}

static nvJitLinkHandle start_link(const char** options) {
  nvJitLinkHandle link = NULL;
  SHOW(nvJitLinkCreate(&link, (uint32_t)count(options), options));
  return link;
}

static void add(nvJitLinkHandle link, nvJitLinkInputType type, Bytes bytes) {
  Bytes copy = room_for(bytes.size);
  memcpy(copy.data, bytes.data, bytes.size);
  SHOW(nvJitLinkAddData(link, type, copy.data, copy.size, "part"));
#if TOOLKIT_VERSION >= 123  // 12.1 still reads it.
  memset(copy.data, 0, copy.size);
#endif
}

static void end_link(nvJitLinkHandle link) {
  size_t size = 0;
  SHOW(nvJitLinkGetErrorLogSize(link, &size));
  Bytes log = room_for(size);
  SHOW(nvJitLinkGetErrorLog(link, log.data));
  printf("errors %zu: %.*s\n", size, (int)size, log.data);
  SHOW(nvJitLinkDestroy(&link));
}

static void finish_link(nvJitLinkHandle link, int wants_ptx) {
  const nvJitLinkResult status = nvJitLinkComplete(link);
  printf("complete: %d\n", status);
  if (status == NVJITLINK_SUCCESS) {
    size_t size = 0;
    SHOW((wants_ptx ? nvJitLinkGetLinkedPtxSize : nvJitLinkGetLinkedCubinSize)(link, &size));
    Bytes code = room_for(size);
    SHOW(wants_ptx ? nvJitLinkGetLinkedPtx(link, code.data)
                   : nvJitLinkGetLinkedCubin(link, code.data));
    printf("linked %zu %lx %c\n", size, hash(code), code.data[size]);
  }
  end_link(link);
}

static void link_two(const char** options, nvJitLinkInputType type, Bytes first, Bytes second) {
  nvJitLinkHandle link = start_link(options);
  add(link, type, first);
  add(link, type, second);
  finish_link(link, strcmp(options[count(options) - 1], "-ptx") == 0);
}

static void links(void) {
  const Bytes main_cubin = compiled(caller, "-arch=sm_90", "-dc");
  const Bytes cubin = compiled(callee, "-arch=sm_90", "-dc");
  const Bytes main_ir = compiled(caller, "-arch=sm_90", "-dlto");
  const Bytes ir = compiled(callee, "-arch=sm_90", "-dlto");
  link_two(WORDS("-arch=sm_90"), NVJITLINK_INPUT_CUBIN, main_cubin, cubin);
  link_two(WORDS("-arch=sm_90"), NVJITLINK_INPUT_PTX, compiled(caller, "-arch=compute_90", "-dc"),
           compiled(callee, "-arch=compute_90", "-dc"));
  link_two(WORDS("-arch=sm_90", "-lto"), NVJITLINK_INPUT_LTOIR, main_ir, ir);
  link_two(WORDS("-arch=sm_90", "-lto", "-ptx"), ANY_OR(NVJITLINK_INPUT_LTOIR), main_ir, ir);

  FILE* file = fopen("callee.cubin", "w");
  fwrite(cubin.data, 1, cubin.size, file);
  fclose(file);
  nvJitLinkHandle link = start_link(WORDS("-arch=sm_90"));
  SHOW(nvJitLinkAddFile(link, NVJITLINK_INPUT_CUBIN, "callee.cubin"));
  unlink("callee.cubin");
  add(link, NVJITLINK_INPUT_CUBIN, main_cubin);
  finish_link(link, 0);
}

static void refuse(nvJitLinkInputType type, Bytes bytes) {
  nvJitLinkHandle link = start_link(WORDS("-arch=sm_90"));
  add(link, type, bytes);
  end_link(link);
}

static void link_errors(void) {
  const Bytes main_cubin = compiled(caller, "-arch=sm_90", "-dc");
  const Bytes cubin = compiled(callee, "-arch=sm_90", "-dc");
  start_link(WORDS("-arch=sm_90", "-no-such-option"));
  start_link(WORDS("-lto"));
  link_two(WORDS("-arch=sm_90"), NVJITLINK_INPUT_CUBIN, cubin, cubin);

  nvJitLinkHandle link = start_link(WORDS("-arch=sm_90"));
  add(link, NVJITLINK_INPUT_CUBIN, main_cubin);
  finish_link(link, 0);

  Bytes bad_ptx = compiled(callee, "-arch=compute_90", "-dc");
  memcpy(strstr(bad_ptx.data, "ret;"), "rot;", 4);
  refuse(NVJITLINK_INPUT_PTX, bad_ptx);
#if TOOLKIT_VERSION >= 123  // 12.1 crashes.
  refuse(ANY_OR(NVJITLINK_INPUT_PTX), (Bytes){(char[64]){"not device code"}, 64});
  refuse(NVJITLINK_INPUT_LTOIR, compiled(callee, "-arch=sm_90", "-dlto"));
  refuse(NVJITLINK_INPUT_CUBIN, compiled(callee, "-arch=sm_80", "-dc"));
  refuse(NVJITLINK_INPUT_LTOIR, cubin);
#endif

  size_t size = 0;
  link = start_link(WORDS("-arch=sm_90"));
  add(link, NVJITLINK_INPUT_CUBIN, main_cubin);
  add(link, NVJITLINK_INPUT_CUBIN, cubin);
  SHOW(nvJitLinkComplete(link));
  SHOW(nvJitLinkGetLinkedPtxSize(link, &size));
  end_link(link);

#if TOOLKIT_VERSION >= 123  // 12.1 crashes.
  link = start_link(WORDS("-arch=sm_90"));
  SHOW(nvJitLinkAddFile(link, NVJITLINK_INPUT_CUBIN, "missing.cubin"));
  end_link(link);
#endif
}

static void* compile_numbered(void* number) {
  char macro[32];
  snprintf(macro, sizeof macro, "-DN=%lu", *(unsigned long*)number % 4);
  *(unsigned long*)number =
      hash(compiled("__global__ void k(int* p) { *p = N; }", "-arch=sm_90", macro));
  return NULL;
}

static void threads(void) {
  enum { thread_count = 8 };
  pthread_t started[thread_count];
  unsigned long numbers[thread_count];
  for (int i = 0; i < thread_count; ++i) {
    numbers[i] = (unsigned long)i;
    pthread_create(&started[i], NULL, compile_numbered, &numbers[i]);
  }
  for (int i = 0; i < thread_count; ++i) {
    pthread_join(started[i], NULL);
    printf("%lx\n", numbers[i]);
  }
}

static void* wait_in_compile(void* program) {
  nvrtcCompileProgram(program, 1, WORDS("-arch=sm_90"));
  return NULL;
}

// Each child compiles a program that it inherits, while a thread of its parent keeps compiling.
static void forks(void) {
  one();
  for (int i = 0; i < 8; ++i) {
    nvrtcProgram inherited = create(saxpy, "saxpy.cu");
    pthread_t thread;
    pthread_create(&thread, NULL, wait_in_compile, create(saxpy, "saxpy.cu"));
    usleep((useconds_t)i * 100);
    if (fork() == 0) {
      show_compile(inherited, WORDS("-arch=sm_90"));
      _exit(0);
    }
    int status = 0;
    wait(&status);
    pthread_join(thread, NULL);
    SHOW(status);
  }
}

// Compiles until a file tells it to stop.
static void again_and_again(void) {
  while (access("stop", F_OK) != 0) {
    compiled(saxpy, "-arch=compute_90", "-w");
    puts("compiled");
    usleep(50000);
  }
}

int main(int argc, char** argv) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  const struct {
    const char* name;
    void (*play)(void);
  } scenes[] = {{"one", one},
                {"versions", versions},
                {"compiles", compiles},
                {"compile-errors", compile_errors},
                {"misuse", misuse},
                {"from-disk", from_disk},
                {"links", links},
                {"link-errors", link_errors},
                {"threads", threads},
                {"forks", forks},
                {"again", again_and_again}};
#if TOOLKIT_VERSION >= 128
  if (argc == 3 && strcmp(argv[1], "cancellable") == 0) return cancellable(argv[2]), 0;
#endif
  for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; ++i) {
    if (strcmp(argv[1], scenes[i].name) == 0) return scenes[i].play(), 0;
  }
  return 2;
}
