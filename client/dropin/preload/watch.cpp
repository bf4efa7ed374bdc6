// libkiln-run.so, which `kiln run` preloads into every process. It does nothing until the program
// loads NVRTC or nvJitLink, and then has libkiln-hooks.so attach to that library. The loader thus
// finds, or fails to find, exactly what it would without Kiln.
//
// LD_AUDIT would report the same loads. But under it glibc sizes thread-local storage before it has
// seen the program's libraries, and those with much of it, such as ThreadSanitizer's, fail to load.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "client/dropin/hooks/attach.hpp"
#include "client/dropin/preload/own_folder.hpp"

namespace kiln::dropin {
namespace {

decltype(&kiln_attach) load_hooks() {
  const auto path = in_own_folder("libkiln-hooks.so");
  void* hooks = ::dlopen(path.data(), RTLD_NOW | RTLD_LOCAL);
  return reinterpret_cast<decltype(&kiln_attach)>(hooks ? ::dlsym(hooks, "kiln_attach") : nullptr);
}

void on_library_start(const void* address) {
  const auto library = find_image([&](const LoadedImage& image) { return image.holds(address); });
  const char* version = library ? library->symbol_version() : "";
  if (!std::strstr(version, "libnvrtc.") && !std::strstr(version, "libnvJitLink.")) return;
  if (const auto attach = load_hooks()) {
    attach(&*library);
  } else {
    ::dprintf(STDERR_FILENO, "kiln: running without Kiln: %s\n", ::dlerror());
  }
}

}  // namespace
}  // namespace kiln::dropin

/// The hook for profilers that the `_init` of every library calls, if anything defines it. By then
/// the library is relocated, but `dlopen` has not returned, and neither its constructors nor those
/// of the libraries that need it have run.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" void __gmon_start__() {
  kiln::dropin::on_library_start(__builtin_return_address(0));
}
