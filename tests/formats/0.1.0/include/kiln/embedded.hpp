#pragma once

// Includes next to nothing, since every embedded binary is a source file that includes this.
#include <cstddef>

namespace kiln {

/// Code and its lowered names inside a program, as `kiln compile --embed` and `kiln_add_kernels`
/// write them. `kiln::load` takes it.
struct Embedded {
  struct Name {
    const char* expression;
    const char* symbol;
  };

  const char* bytes;
  std::size_t size;
  const Name* names;
  std::size_t name_count;
};

}  // namespace kiln
