#pragma once

#include "service/kinds/compile/recipe.hpp"

namespace kiln {

/// The `Task::details` of a compile.
struct CompileTask {
  CompileJob job;  ///< Without the file table and the in-memory headers.
  std::vector<BlobDigest> header_layers;
};

}  // namespace kiln
