#pragma once

#include "compiler/compile_job.hpp"
#include "service/kinds/recipe.hpp"

namespace kiln {

Recipe recipe_of(const CompileJob& job, const std::vector<BlobDigest>& header_layers,
                 const protocol::ToolkitInfo& toolkit);

}  // namespace kiln
