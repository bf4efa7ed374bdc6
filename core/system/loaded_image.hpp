#pragma once

// Inline and free of the C++ runtime, since libkiln-run.so uses it and may need libc alone.

#include <link.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

namespace kiln {

/// The program or a library, as the loader has mapped it. Valid while that stays loaded.
class LoadedImage {
 public:
  explicit LoadedImage(const dl_phdr_info& object)
      : base_{object.dlpi_addr},
        path_{object.dlpi_name},
        segments_{object.dlpi_phdr, object.dlpi_phnum} {}

  std::uintptr_t base() const { return base_; }
  /// As it was named to the loader. Empty for the program.
  const char* path() const { return path_; }
  std::span<const ElfW(Phdr)> segments() const { return segments_; }

  template <class T>
  T* at(std::uintptr_t offset) const {
    return reinterpret_cast<T*>(base_ + offset);  // NOLINT(performance-no-int-to-ptr)
  }

  bool holds(const void* address) const {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - base_;
    return std::ranges::any_of(segments_, [&](const auto& segment) {
      return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
    });
  }

  /// The entries of the dynamic section.
  std::span<const ElfW(Dyn)> entries() const {
    const ElfW(Phdr)* segment = dynamic_segment();
    if (!segment) return {};
    const auto* first = at<const ElfW(Dyn)>(segment->p_vaddr);
    std::size_t count = 0;
    while (first[count].d_tag != DT_NULL) ++count;
    return {first, count};
  }

  /// The value of an entry such as DT_STRSZ, or 0.
  std::uintptr_t value(ElfW(Sxword) tag) const {
    for (const ElfW(Dyn) & entry : entries()) {
      if (entry.d_tag == tag) return entry.d_un.d_val;
    }
    return 0;
  }

  /// What an entry such as DT_SYMTAB points to, or null.
  template <class T>
  T* table(ElfW(Sxword) tag) const {
    const std::uintptr_t place = value(tag);
    if (place == 0) return nullptr;
    // glibc relocates writable entries in place, except those of version definitions.
    const bool is_relocated = (dynamic_segment()->p_flags & PF_W) != 0 && tag != DT_VERDEF;
    return at<T>(is_relocated ? place - base_ : place);
  }

  /// The version that its symbols carry, such as "libnvrtc.so.13", or empty. Unlike the file's name
  /// and its soname, this stays when a wheel renames the library.
  const char* symbol_version() const {
    const char* definition = table<const char>(DT_VERDEF);
    for (std::uintptr_t left = value(DT_VERDEFNUM); definition && left > 0; --left) {
      const auto& version = *reinterpret_cast<const ElfW(Verdef)*>(definition);
      const auto& name = *reinterpret_cast<const ElfW(Verdaux)*>(definition + version.vd_aux);
      if ((version.vd_flags & VER_FLG_BASE) == 0) {
        return table<const char>(DT_STRTAB) + name.vda_name;
      }
      definition += version.vd_next;
    }
    return "";
  }

 private:
  const ElfW(Phdr) * dynamic_segment() const {
    const auto found = std::ranges::find(segments_, ElfW(Word){PT_DYNAMIC}, &ElfW(Phdr)::p_type);
    return found == segments_.end() ? nullptr : &*found;
  }

  std::uintptr_t base_;
  const char* path_;
  std::span<const ElfW(Phdr)> segments_;
};

/// In the order of loading. `visit` runs under the loader's lock, so it must load nothing.
template <class Visit>
void for_each_image(Visit visit) {
  const auto step = [](dl_phdr_info* object, std::size_t, void* context) {
    (*static_cast<Visit*>(context))(LoadedImage{*object});
    return 0;
  };
  ::dl_iterate_phdr(step, &visit);
}

template <class Predicate>
std::optional<LoadedImage> find_image(Predicate matches) {
  std::optional<LoadedImage> found;
  for_each_image([&](const LoadedImage& image) {
    if (!found && matches(image)) found = image;
  });
  return found;
}

}  // namespace kiln
