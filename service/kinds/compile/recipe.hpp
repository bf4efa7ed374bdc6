#pragma once

#include "compiler/compile_job.hpp"
#include "service/kinds/recipe.hpp"

namespace kiln {

Recipe recipe_of(const CompileJob& job, const std::optional<BlobDigest>& header_tree,
                 const protocol::ToolkitInfo& toolkit);

}  // namespace kiln
