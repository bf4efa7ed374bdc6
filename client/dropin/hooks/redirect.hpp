#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/system/loaded_image.hpp"
#include "kiln/result.hpp"

namespace kiln::dropin {

using Address = ElfW(Addr);

struct ExportedFunction {
  std::string_view name;
  Address address;
  ElfW(Sym) * symbol;
};

std::vector<ExportedFunction> exported_functions(const LoadedImage& library);

struct Redirection {
  ExportedFunction from;
  Address to;
};

/// Changes the library's symbol table in memory, which `dlsym` and every later binding go by, and
/// each pointer that the loader has already filled in from it. No code is changed, so the old
/// addresses still lead to the library's own functions. A failure changes nothing.
Result<void> redirect(const LoadedImage& library, std::span<const Redirection> redirections);

}  // namespace kiln::dropin
