#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

/// A name that a cubin or a PTX module defines, or expects from elsewhere.
struct Symbol {
  enum class Type : std::uint8_t { kernel, function, variable };
  enum class Linkage : std::uint8_t { local, global, weak };

  std::string name;
  Type type = Type::function;
  Linkage linkage = Linkage::local;
  bool defined = true;
};

/// Variables in shared memory are left out, since a link never resolves them.
using Symbols = std::vector<Symbol>;

// These lists are sorted, and name each symbol once.

/// Without the device runtime's own kernels.
std::vector<std::string> kernels_of(const Symbols& symbols);
/// The variables in global, constant and managed memory.
std::vector<std::string> globals_of(const Symbols& symbols);
/// The symbols that a link has to supply, and not those from the driver, such as `vprintf`.
std::vector<std::string> unresolved_of(const Symbols& symbols);

/// The C++ spelling of a symbol, or the symbol itself if it is not mangled.
std::string demangle(std::string_view symbol);
/// For a message: demangled, quoted, with commas between, and cut if there are very many.
std::string list_symbols(const std::vector<std::string>& symbols);

}  // namespace kiln
