#include "core/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <span>

#include "core/digest.hpp"
#include "core/text.hpp"

namespace kiln {
namespace {

const link_map& map_of(void* handle) {
  link_map* map = nullptr;
  ::dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  return *map;
}

std::string_view build_id_in(std::string_view notes, std::size_t alignment) {
  const auto padded = [&](std::size_t size) { return (size + alignment - 1) & ~(alignment - 1); };
  ElfW(Nhdr) note{};
  while (notes.size() >= sizeof note) {
    std::memcpy(&note, notes.data(), sizeof note);
    const std::size_t description = padded(sizeof note + note.n_namesz);
    if (description + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note).starts_with("GNU")) {
      return notes.substr(description, note.n_descsz);
    }
    notes.remove_prefix(std::min(notes.size(), padded(description + note.n_descsz)));
  }
  return {};
}

}  // namespace

Result<SharedLibrary> SharedLibrary::open(const std::string& path_or_soname) {
  void* handle = ::dlopen(path_or_soname.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (!handle) return Error{ErrorCode::no_toolkit, printable(::dlerror())};
  return SharedLibrary{handle};
}

void* SharedLibrary::address_of(const char* name) const {
  return ::dlsym(handle_, name);
}

std::string SharedLibrary::path() const {
  return map_of(handle_).l_name;
}

std::string SharedLibrary::build_id() const {
  struct Search {
    ElfW(Addr) base;
    std::string_view id;
  } search{.base = map_of(handle_).l_addr};

  const auto visit = [](dl_phdr_info* object, std::size_t, void* context) {
    auto& [base, id] = *static_cast<Search*>(context);
    if (object->dlpi_addr != base) return 0;
    for (const auto& segment : std::span{object->dlpi_phdr, object->dlpi_phnum}) {
      if (segment.p_type != PT_NOTE || !id.empty()) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers.
      const auto* notes = reinterpret_cast<const char*>(base + segment.p_vaddr);
      id = build_id_in({notes, segment.p_memsz}, segment.p_align == 8 ? 8 : 4);
    }
    return 1;
  };
  ::dl_iterate_phdr(visit, &search);
  return to_hex(search.id);
}

}  // namespace kiln
