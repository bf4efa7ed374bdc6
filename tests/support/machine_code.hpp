#pragma once

#include <map>
#include <string>

#include "core/binary/elf.hpp"

namespace kiln::test {

/// Each function's instructions by its symbol, for comparing the code of two cubins.
inline std::map<std::string, std::string> machine_code(const Cubin& cubin) {
  constexpr std::string_view prefix = ".text.";
  std::map<std::string, std::string> code;
  for (const ElfSection& section : cubin.sections) {
    if (section.name.starts_with(prefix)) {
      code.emplace(section.name.substr(prefix.size()), section.bytes);
    }
  }
  return code;
}

}  // namespace kiln::test
