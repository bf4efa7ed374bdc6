#include "client/dropin/soname/loaded_objects.hpp"

#include <dlfcn.h>

#include "client/dropin/common/loaded_image.hpp"

namespace kiln::dropin {
namespace {

std::string path_holding(const void* address) {
  Dl_info object{};
  return address && ::dladdr(address, &object) != 0 ? object.dli_fname : "";
}

}  // namespace

std::vector<LoadedObject> loaded_objects(const void* address) {
  std::vector<LoadedObject> objects;
  for_each_image([&](const LoadedImage& image) {
    const char* strings = image.table<const char>(DT_STRTAB);
    objects.push_back({.path = image.path(),
                       .holds_address = image.holds(address),
                       .symbols = {strings, image.value(DT_STRSZ)}});
    for (const auto& entry : image.entries()) {
      if (entry.d_tag == DT_NEEDED) objects.back().needed.emplace_back(strings + entry.d_un.d_val);
    }
  });
  return objects;
}

std::string definer_for(const std::string& library, const char* symbol) {
  void* handle = library.empty() ? nullptr : ::dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (!handle) return {};
  std::string path = path_holding(::dlsym(handle, symbol));
  ::dlclose(handle);
  return path;
}

std::string global_definer(const char* symbol) {
  return path_holding(::dlsym(RTLD_NEXT, symbol));
}

}  // namespace kiln::dropin
