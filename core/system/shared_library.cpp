#include "core/system/shared_library.hpp"

#include <dlfcn.h>
#include <fcntl.h>

#include "core/base/digest.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/binary/elf.hpp"
#include "core/system/loaded_image.hpp"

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

/// By the section table.
std::string_view build_id_note_in(const MappedFile& file) {
  const auto elf = read_elf(file.bytes());
  return elf ? elf->section(".note.gnu.build-id") : "";
}

std::optional<std::size_t> offset_of_build_id(const std::string& path) {
  const MappedFile file{Descriptor{::open(path.c_str(), O_RDONLY | O_CLOEXEC)}};
  const std::string_view note = build_id_note_in(file);
  if (note.empty()) return std::nullopt;
  return note.data() - file.bytes().data();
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
  const std::uintptr_t base = map_of(handle_).l_addr;
  return build_id_of(find_image([&](const auto& image) { return image.base() == base; }).value());
}

std::string build_id_of(const LoadedImage& image) {
  const auto bytes_of = [&](const auto& segment) {
    return std::string_view{image.at<const char>(segment.p_vaddr), segment.p_filesz};
  };
  for (const auto& segment : image.segments()) {
    if (segment.p_type != PT_NOTE) continue;
    const auto id = build_id_in(bytes_of(segment), segment.p_align == 8 ? 8 : 4);
    if (!id.empty()) return to_hex(id);
  }
  // NVIDIA's wheels up to 12.8 moved the note out of its segment. The file gives only the offset,
  // and the id is read from memory, since the file may have been replaced.
  const auto offset = offset_of_build_id(image.path());
  for (const auto& segment : image.segments()) {
    if (offset && segment.p_type == PT_LOAD && *offset - segment.p_offset < segment.p_filesz) {
      return to_hex(build_id_in(bytes_of(segment).substr(*offset - segment.p_offset), 4));
    }
  }
  return {};
}

std::string build_id_of_file(const std::string& path) {
  const MappedFile file{Descriptor{::open(path.c_str(), O_RDONLY | O_CLOEXEC)}};
  return to_hex(build_id_in(build_id_note_in(file), 4));
}

Result<std::string> library_identity(const std::string& build_id, const std::string& path) {
  if (!build_id.empty()) return build_id;
  const auto bytes = KILN_TRY(read_file(path, limits::job_bytes));
  return to_hex(digest_of(bytes));
}

}  // namespace kiln
