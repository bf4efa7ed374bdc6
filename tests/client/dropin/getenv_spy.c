// Preloaded, it prints the name of each variable that one of NVIDIA's libraries asks for.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static char* look_up(const char* name, const void* caller) {
  Dl_info library;
  if (dladdr(caller, &library) && strstr(library.dli_fname, "/libnv")) {
    fprintf(stderr, "asks for %s\n", name);
  }
  return ((char* (*)(const char*))dlsym(RTLD_NEXT, "getenv"))(name);
}

char* getenv(const char* name) {
  return look_up(name, __builtin_return_address(0));
}

char* secure_getenv(const char* name) {
  return look_up(name, __builtin_return_address(0));
}
