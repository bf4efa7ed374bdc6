#pragma once

// Readers for cubins and host objects. They are safe on any bytes, which must outlive the views
// in what they return.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/version.hpp"
#include "core/binary/symbols.hpp"
#include "core/options/architecture.hpp"

namespace kiln {

struct ElfSection {
  std::string_view name;
  std::string_view bytes;  ///< Empty for memory that the file only reserves.
  std::uint32_t type = 0;
  std::uint32_t link = 0;
};

/// A 64-bit little-endian ELF file whose every section and segment is present.
struct ElfFile {
  bool is_cuda = false;
  bool relocatable = false;
  std::vector<ElfSection> sections;

  /// The bytes of the first section of that name; empty if there is none.
  std::string_view section(std::string_view name) const;
};

bool is_elf(std::string_view bytes);
Result<ElfFile> read_elf(std::string_view bytes);

struct Cubin {
  Architecture architecture;
  Version toolkit;           ///< The newest that compiled or linked it. 0.0 if unknown.
  bool relocatable = false;  ///< Made with `-rdc` or `-r`, so fit to be linked.
  std::vector<ElfSection> sections;
  Symbols symbols;
};

Result<Cubin> read_cubin(std::string_view bytes);

}  // namespace kiln
