// As a library, an nvJitLink 13.2 that only prints the options of a link. As a program, one that
// opens nvJitLink by its name and starts a link with its arguments.

#include <dlfcn.h>
#include <stdio.h>

#ifdef AS_LIBRARY

int nvJitLinkVersion(unsigned* major, unsigned* minor) {
  *major = 13;
  *minor = 2;
  return 0;
}

int nvJitLinkCreate(void** link, unsigned count, char** options) {
  for (unsigned i = 0; i < count; ++i) printf("%s ", options[i]);
  *link = options;
  return 0;
}

#else

int main(int argc, char** argv) {
  int (*create)(void**, unsigned, char**) = NULL;
  *(void**)&create = dlsym(dlopen("libnvJitLink.so.13", RTLD_NOW), "nvJitLinkCreate");
  void* link = NULL;
  return create(&link, (unsigned)argc - 1, argv + 1);
}

#endif
