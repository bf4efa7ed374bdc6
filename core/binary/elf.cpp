#include "core/binary/elf.hpp"

#include <elf.h>

#include <algorithm>

#include "core/base/bytes.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"

namespace kiln {
namespace {

constexpr std::uint32_t section_initialised_globals = SHT_LOPROC + 8;
constexpr unsigned symbol_cuda_object = STT_LOPROC;
constexpr unsigned other_kernel = 0x10;
constexpr unsigned other_memory_space = 0xe0;
constexpr unsigned other_shared_memory = 0x40;

/// CUDA 12 writes the earlier ABI for targets before sm_100, and CUDA 13 never does.
constexpr unsigned first_abi_with_notes = 8;

Error damaged(std::string_view why) {
  return {ErrorCode::bad_input, fmt::format("the ELF file is damaged or cut short: {}", why)};
}

/// Reads an ELF string table. Strings may overlap, so without a bound on their total size a small
/// file could expand to gigabytes of names.
class StringTable {
 public:
  StringTable(std::string_view table, std::size_t file_size)
      : table_{table}, budget_{4 * file_size} {}

  std::optional<std::string_view> at(std::size_t offset) {
    const std::size_t end = table_.find('\0', offset);
    if (end == std::string_view::npos || end - offset > budget_) return std::nullopt;
    budget_ -= end - offset;
    return table_.substr(offset, end - offset);
  }

 private:
  std::string_view table_;
  std::size_t budget_;
};

template <class Entry>
std::optional<std::vector<Entry>> read_table(std::string_view bytes, std::uint64_t offset,
                                             std::uint64_t count) {
  if (count > bytes.size() || !slice(bytes, offset, count * sizeof(Entry))) return std::nullopt;
  std::vector<Entry> entries(count);
  for (std::size_t i = 0; i < count; ++i) {
    entries[i] = *read_at<Entry>(bytes, offset + i * sizeof(Entry));
  }
  return entries;
}

/// A relocatable cubin has section types of its own for zeroed, local and shared memory.
bool only_reserves_memory(const Elf64_Shdr& section) {
  if (section.sh_type == SHT_NOBITS || section.sh_type == SHT_NULL) return true;
  return section.sh_type >= SHT_LOPROC && (section.sh_flags & SHF_WRITE) != 0 &&
         section.sh_type != section_initialised_globals;
}

bool has_all_segments(std::string_view bytes, const Elf64_Ehdr& header) {
  const auto segments = read_table<Elf64_Phdr>(bytes, header.e_phoff, header.e_phnum);
  return segments && std::ranges::all_of(*segments, [&](const Elf64_Phdr& segment) {
           return segment.p_filesz == 0 || slice(bytes, segment.p_offset, segment.p_filesz);
         });
}

Result<std::vector<ElfSection>> read_sections(std::string_view bytes, const Elf64_Ehdr& header) {
  // A count or index that does not fit the file's header is in the first section's.
  const auto first = read_at<Elf64_Shdr>(bytes, header.e_shoff);
  if (!first || header.e_shoff == 0 || header.e_shentsize != sizeof(Elf64_Shdr)) {
    return damaged("its section table is missing");
  }
  const auto headers = read_table<Elf64_Shdr>(
      bytes, header.e_shoff, header.e_shnum != 0 ? header.e_shnum : first->sh_size);
  const std::size_t names_at = header.e_shstrndx == SHN_XINDEX ? first->sh_link : header.e_shstrndx;
  if (!headers || names_at >= headers->size()) return damaged("its section table is incomplete");

  const Elf64_Shdr& name_table = (*headers)[names_at];
  StringTable names{slice(bytes, name_table.sh_offset, name_table.sh_size).value_or(""),
                    bytes.size()};
  std::vector<ElfSection> sections;
  for (const Elf64_Shdr& section : *headers) {
    const auto name = names.at(section.sh_name);
    if (!name) return damaged("a section has no name");
    const auto content = only_reserves_memory(section)
                             ? std::string_view{}
                             : slice(bytes, section.sh_offset, section.sh_size);
    if (!content) return damaged(fmt::format("section {} runs past the end", quote(*name)));
    sections.push_back({*name, *content, section.sh_type, section.sh_link});
  }
  return sections;
}

std::optional<Symbol::Type> type_of(const Elf64_Sym& entry) {
  switch (ELF64_ST_TYPE(entry.st_info)) {
    case STT_FUNC:
      return (entry.st_other & other_kernel) != 0 ? Symbol::Type::kernel : Symbol::Type::function;
    case STT_OBJECT:
    case symbol_cuda_object:
      if ((entry.st_other & other_memory_space) == other_shared_memory) return std::nullopt;
      return Symbol::Type::variable;
    default:
      return std::nullopt;
  }
}

Symbol::Linkage linkage_of(const Elf64_Sym& entry) {
  if (ELF64_ST_BIND(entry.st_info) == STB_LOCAL) return Symbol::Linkage::local;
  const bool weak = ELF64_ST_BIND(entry.st_info) == STB_WEAK || entry.st_shndx == SHN_COMMON;
  return weak ? Symbol::Linkage::weak : Symbol::Linkage::global;
}

Result<Symbols> read_symbol_table(const std::vector<ElfSection>& sections, std::size_t file_size) {
  const auto table = std::ranges::find(sections, std::uint32_t{SHT_SYMTAB}, &ElfSection::type);
  if (table == sections.end() || table->link >= sections.size() ||
      table->bytes.size() % sizeof(Elf64_Sym) != 0) {
    return damaged("its symbol table is missing");
  }
  StringTable names{sections[table->link].bytes, file_size};
  Symbols symbols;
  for (std::size_t at = 0; at < table->bytes.size(); at += sizeof(Elf64_Sym)) {
    const auto entry = *read_at<Elf64_Sym>(table->bytes, at);
    const auto name = names.at(entry.st_name);
    if (!name) return damaged("a symbol has no name");
    if (entry.st_shndx >= sections.size() && entry.st_shndx < SHN_LORESERVE) {
      return damaged(fmt::format("symbol {} lies in no section", quote(*name)));
    }
    if (const auto type = type_of(entry); type && !name->empty()) {
      symbols.push_back(
          {std::string{*name}, *type, linkage_of(entry), entry.st_shndx != SHN_UNDEF});
    }
  }
  return symbols;
}

/// Each attribute is a format, an id and two bytes: a value or, in one format, the size of one.
bool has_exact_target_attribute(std::string_view attributes) {
  struct Attribute {
    std::uint8_t format;
    std::uint8_t id;
    std::uint16_t value;
  };
  constexpr unsigned sized_format = 4;
  constexpr unsigned exact_target = 9;
  std::size_t at = 0;
  while (const auto attribute = read_at<Attribute>(attributes, at)) {
    if (attribute->id == exact_target) return attribute->value != 0;
    at += sizeof(Attribute) + (attribute->format == sized_format ? attribute->value : 0);
  }
  return false;
}

Architecture architecture_of(const Elf64_Ehdr& header, const ElfFile& file) {
  using Reach = Architecture::Reach;
  if (header.e_ident[EI_ABIVERSION] < first_abi_with_notes) {
    return {header.e_flags & 0xffU,
            (header.e_flags & 0x800U) != 0 ? Reach::exact : Reach::portable};
  }
  const std::uint32_t number = (header.e_flags >> 8U) & 0xffU;
  if ((header.e_flags & 0x8U) != 0 || has_exact_target_attribute(file.section(".nv.compat"))) {
    return {number, Reach::exact};
  }
  // A family target shows only in the command line that ptxas records.
  const bool family = file.section(".note.nv.tkinfo").find(fmt::format("-arch sm_{}f", number)) !=
                      std::string_view::npos;
  return {number, family ? Reach::family : Reach::portable};
}

Version toolkit_of(const Elf64_Ehdr& header, const ElfFile& file) {
  if (header.e_ident[EI_ABIVERSION] < first_abi_with_notes) {
    return {header.e_version / 10, header.e_version % 10};
  }
  constexpr std::string_view marker = "tools, release ";
  const std::string_view notes = file.section(".note.nv.tkinfo");
  Version newest;
  for (auto at = notes.find(marker); at != std::string_view::npos; at = notes.find(marker, at)) {
    at += marker.size();
    const std::string_view release = notes.substr(at, notes.find(',', at) - at);
    newest = std::max(newest, parse_version(release).value_or(Version{}));
  }
  return newest;
}

}  // namespace

std::string_view ElfFile::section(std::string_view name) const {
  const auto found = std::ranges::find(sections, name, &ElfSection::name);
  return found == sections.end() ? std::string_view{} : found->bytes;
}

bool is_elf(std::string_view bytes) {
  return bytes.starts_with(ELFMAG);
}

Result<ElfFile> read_elf(std::string_view bytes) {
  if (!is_elf(bytes)) return Error{ErrorCode::bad_input, "this is not an ELF file"};
  const auto header = read_at<Elf64_Ehdr>(bytes, 0);
  if (!header) return damaged("its header is incomplete");
  if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB) {
    return Error{ErrorCode::bad_input, "the ELF file is not a 64-bit little-endian one"};
  }
  auto sections = KILN_TRY(read_sections(bytes, *header));
  if (!has_all_segments(bytes, *header)) return damaged("a segment runs past the end");
  return ElfFile{.is_cuda = header->e_machine == EM_CUDA,
                 .relocatable = header->e_type == ET_REL,
                 .sections = std::move(sections)};
}

Result<Cubin> read_cubin(std::string_view bytes) {
  auto file = KILN_TRY(read_elf(bytes));
  if (!file.is_cuda) return Error{ErrorCode::bad_input, "the ELF file holds no GPU code"};
  auto symbols = KILN_TRY(read_symbol_table(file.sections, bytes.size()));
  const auto header = *read_at<Elf64_Ehdr>(bytes, 0);
  const Architecture architecture = architecture_of(header, file);
  if (architecture.number < 10) return damaged("it names no architecture");
  return Cubin{.architecture = architecture,
               .toolkit = toolkit_of(header, file),
               .relocatable = file.relocatable,
               .sections = std::move(file.sections),
               .symbols = std::move(symbols)};
}

}  // namespace kiln
