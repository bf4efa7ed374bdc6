#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "client/dropin/common/dropin_files.hpp"
#include "kiln/result.hpp"

namespace kiln::dropin {

struct FoundLibrary {
  LibraryKind kind;
  std::string soname;
  std::filesystem::path file;
};

/// The NVRTC and the nvJitLink that a program is likely to load, as far as there are any.
///
/// `program` is a path or a name on PATH, and may be empty. In order, the search tries the
/// library's variable, what the program is linked against, the wheels of its Python (else of
/// `python3` on PATH), LD_LIBRARY_PATH, the loader's cache and the usual toolkits.
Result<std::vector<FoundLibrary>> find_program_libraries(const std::string& program);

}  // namespace kiln::dropin
