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

void read_dynamic_section(const dl_phdr_info& object, LoadedObject& into) {
  // NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as integers.
  const char* strings = nullptr;
  std::size_t strings_size = 0;
  std::vector<std::size_t> offsets;
  for (const auto& segment : segments_of(object)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(object.dlpi_addr + segment.p_vaddr);
    // The loader relocates the entries in place, unless they are read-only.
    const ElfW(Addr) base = (segment.p_flags & PF_W) != 0 ? 0 : object.dlpi_addr;
    for (; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_NEEDED) offsets.push_back(entry->d_un.d_val);
      if (entry->d_tag == DT_STRSZ) strings_size = entry->d_un.d_val;
      if (entry->d_tag == DT_STRTAB) strings = reinterpret_cast<char*>(base + entry->d_un.d_ptr);
    }
  }
  // NOLINTEND(performance-no-int-to-ptr)
  if (!strings) return;
  into.symbols = {strings, strings_size};
  for (const std::size_t offset : offsets) into.needed.emplace_back(strings + offset);
}

std::string path_holding(const void* address) {
  Dl_info object{};
  return address && ::dladdr(address, &object) != 0 ? object.dli_fname : "";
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
    objects.push_back({.path = object->dlpi_name, .holds_address = holds(*object, wanted)});
    read_dynamic_section(*object, objects.back());
    return 0;
  };
  ::dl_iterate_phdr(visit, &listing);
  return std::move(listing.objects);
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
