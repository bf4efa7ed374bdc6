#include "client/dropin/shim/loaded_objects.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <span>

namespace kiln::dropin {
namespace {

std::span<const ElfW(Phdr)> segments_of(const dl_phdr_info& object) {
  return {object.dlpi_phdr, object.dlpi_phnum};
}

std::vector<std::string> needed_by(const dl_phdr_info& object) {
  // NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as integers.
  const char* strings = nullptr;
  std::vector<std::size_t> offsets;
  for (const auto& segment : segments_of(object)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(object.dlpi_addr + segment.p_vaddr);
    // The loader relocates the entries in place, unless they are read-only.
    const ElfW(Addr) base = (segment.p_flags & PF_W) != 0 ? 0 : object.dlpi_addr;
    for (; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_NEEDED) offsets.push_back(entry->d_un.d_val);
      if (entry->d_tag == DT_STRTAB) strings = reinterpret_cast<char*>(base + entry->d_un.d_ptr);
    }
  }
  // NOLINTEND(performance-no-int-to-ptr)
  std::vector<std::string> needed;
  for (const std::size_t offset : offsets) {
    if (strings) needed.emplace_back(strings + offset);
  }
  return needed;
}

bool holds(const dl_phdr_info& object, const void* address) {
  const auto offset = reinterpret_cast<ElfW(Addr)>(address) - object.dlpi_addr;
  return std::ranges::any_of(segments_of(object), [&](const auto& segment) {
    return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
  });
}

}  // namespace

std::vector<LoadedObject> loaded_objects(const void* address) {
  struct Listing {
    const void* address;
    std::vector<LoadedObject> objects;
  } listing{address};
  const auto visit = [](dl_phdr_info* object, std::size_t, void* context) {
    auto& [wanted, objects] = *static_cast<Listing*>(context);
    objects.push_back({object->dlpi_name, needed_by(*object), holds(*object, wanted)});
    return 0;
  };
  ::dl_iterate_phdr(visit, &listing);
  return std::move(listing.objects);
}

std::string path_if_defines(const std::string& library, const char* symbol) {
  void* handle = library.empty() ? nullptr : ::dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (!handle) return {};
  link_map* own = nullptr;
  link_map* definer = nullptr;
  Dl_info ignored{};
  ::dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&own));
  if (const void* address = ::dlsym(handle, symbol)) {
    ::dladdr1(address, &ignored, reinterpret_cast<void**>(&definer), RTLD_DL_LINKMAP);
  }
  std::string path = own && own == definer ? own->l_name : "";
  ::dlclose(handle);
  return path;
}

}  // namespace kiln::dropin
