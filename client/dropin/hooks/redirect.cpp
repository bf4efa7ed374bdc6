#include "client/dropin/hooks/redirect.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>

#include "core/base/files.hpp"

namespace kiln::dropin {
namespace {

using Replacements = std::map<Address, Address>;

Address page_size() {
  return static_cast<Address>(::getpagesize());
}

Address page_of(Address address) {
  return address & ~(page_size() - 1);
}

/// The protection that the loader gave the page.
int protection_of(const LoadedImage& image, Address page) {
  int protection = PROT_NONE;
  bool is_read_only = false;
  for (const auto& segment : image.segments()) {
    const Address start = page_of(image.base() + segment.p_vaddr);
    const Address end = image.base() + segment.p_vaddr + segment.p_memsz;
    if (segment.p_type == PT_GNU_RELRO && page >= start && page < page_of(end)) is_read_only = true;
    if (segment.p_type == PT_LOAD && page >= start && page < end) {
      protection = PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                   ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
    }
  }
  return is_read_only ? PROT_READ : protection;
}

/// Words to overwrite, all or none.
class Patch {
 public:
  void add(const LoadedImage& image, void* place, Address value) {
    words_.emplace(place, value);
    const auto first = reinterpret_cast<Address>(place);
    for (const Address page : {page_of(first), page_of(first + sizeof value - 1)}) {
      const int protection = protection_of(image, page);
      if ((protection & PROT_WRITE) == 0) read_only_pages_.emplace(page, protection);
    }
  }

  Result<void> apply() const {
    Result<void> outcome;
    if (protect_pages(PROT_WRITE)) {
      for (const auto& [place, value] : words_) std::memcpy(place, &value, sizeof value);
    } else {
      outcome = Error{ErrorCode::unsupported, "mprotect is refused: " + errno_text()};
    }
    protect_pages(PROT_NONE);
    return outcome;
  }

 private:
  bool protect_pages(int added) const {
    return std::ranges::all_of(read_only_pages_, [&](const auto& page) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers.
      return ::mprotect(reinterpret_cast<void*>(page.first), page_size(), page.second | added) == 0;
    });
  }

  std::map<void*, Address> words_;
  std::map<Address, int> read_only_pages_;
};

/// The relocations that may name a symbol. The many relative ones come first, and are left out.
std::array<std::span<const ElfW(Rela)>, 2> relocations_of(const LoadedImage& image) {
  const auto listed = [&](ElfW(Sxword) table, ElfW(Sxword) size) {
    return std::span{image.table<const ElfW(Rela)>(table), image.value(size) / sizeof(ElfW(Rela))};
  };
  return {listed(DT_RELA, DT_RELASZ).subspan(image.value(DT_RELACOUNT)),
          listed(DT_JMPREL, DT_PLTRELSZ)};
}

/// Going by what a relocation has produced, and not by its name, leaves alone the references that
/// were bound to another library's function of that name.
void patch_references(const LoadedImage& image, const Replacements& replacements, Patch& patch) {
  const auto* symbols = image.table<const ElfW(Sym)>(DT_SYMTAB);
  for (const auto& table : relocations_of(image)) {
    for (const ElfW(Rela) & relocation : table) {
      if (ELF64_R_SYM(relocation.r_info) == STN_UNDEF) continue;
      // A program gets its own copy of a library's variable, which may be a table of functions.
      const ElfW(Sym) & symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      const bool is_copy = symbol.st_value == relocation.r_offset;
      const Address size = is_copy ? symbol.st_size : sizeof(Address);
      for (Address offset = 0; offset + sizeof offset <= size; offset += sizeof offset) {
        void* place = image.at<void>(relocation.r_offset + offset);
        Address bound = 0;
        std::memcpy(&bound, place, sizeof bound);
        const auto replacement = replacements.find(bound);
        if (replacement != replacements.end()) patch.add(image, place, replacement->second);
      }
    }
  }
}

/// Only a hash table tells where the symbol table ends. CUDA 12.6 and earlier have only DT_HASH,
/// and today's linkers write only DT_GNU_HASH unless asked.
std::span<ElfW(Sym)> hashed_symbols(const LoadedImage& library) {
  struct Hash {
    std::uint32_t bucket_count, symbol_count;
  };
  struct GnuHash {
    std::uint32_t bucket_count, first_symbol, bloom_words, bloom_shift;
  };
  auto* symbols = library.table<ElfW(Sym)>(DT_SYMTAB);
  if (const auto* hash = library.table<const Hash>(DT_HASH)) return {symbols, hash->symbol_count};

  const auto* hash = library.table<const GnuHash>(DT_GNU_HASH);
  if (!hash || hash->bucket_count == 0) return {};
  const auto* bloom = reinterpret_cast<const Address*>(hash + 1);
  const auto* buckets = reinterpret_cast<const std::uint32_t*>(bloom + hash->bloom_words);
  const std::uint32_t* chains = buckets + hash->bucket_count;
  std::uint32_t last = *std::max_element(buckets, chains);
  if (last < hash->first_symbol) return {};
  while ((chains[last - hash->first_symbol] & 1U) == 0) ++last;  // The low bit ends a chain.
  return {symbols + hash->first_symbol, symbols + last + 1};
}

}  // namespace

std::vector<ExportedFunction> exported_functions(const LoadedImage& library) {
  const char* names = library.table<const char>(DT_STRTAB);
  std::vector<ExportedFunction> functions;
  for (ElfW(Sym) & symbol : hashed_symbols(library)) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF) {
      functions.push_back({names + symbol.st_name, library.base() + symbol.st_value, &symbol});
    }
  }
  return functions;
}

Result<void> redirect(const LoadedImage& library, std::span<const Redirection> redirections) {
  Patch patch;
  Replacements replacements;
  for (const auto& [from, to] : redirections) {
    patch.add(library, &from.symbol->st_value, to - library.base());
    replacements.emplace(from.address, to);
  }
  for_each_image([&](const LoadedImage& image) {
    // The library's calls to itself stay its own.
    if (image.base() != library.base()) patch_references(image, replacements, patch);
  });
  return patch.apply();
}

}  // namespace kiln::dropin
