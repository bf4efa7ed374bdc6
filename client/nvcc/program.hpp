#pragma once

#include <string>
#include <vector>

#include "kiln/result.hpp"

namespace kiln::nvcc {

/// nvcc or one of its tools, and how it was called.
struct Program {
  std::string file;
  std::string argument0;  ///< nvcc finds its toolkit by this.
  std::vector<std::string> arguments;

  /// Replaces this process. Returns only if that fails.
  Error exec() const;
};

/// KILN_NVCC, or the first nvcc on PATH that is not Kiln, or that of CUDA_HOME, CUDA_PATH or
/// /usr/local/cuda.
Result<std::string> find_nvcc();

}  // namespace kiln::nvcc
