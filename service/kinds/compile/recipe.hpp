#pragma once

#include <string>
#include <vector>

#include "compiler/compile_job.hpp"
#include "core/protocol/protocol.hpp"

namespace kiln {

/// One thing that a compile's key covers.
struct Ingredient {
  std::string what;     ///< Such as "option" or "source".
  std::string subject;  ///< Which one, where there can be several: "--maxrregcount".
  std::string value;

  bool operator==(const Ingredient&) const = default;
};

/// Everything that can change a compile's result, apart from the caller's files. The key is its
/// digest, and `kiln explain` is the difference between two.
using Recipe = std::vector<Ingredient>;

Recipe recipe_of(const CompileJob& job, const std::optional<BlobDigest>& header_tree,
                 const protocol::ToolkitInfo& toolkit);
ResultKey key_of(const Recipe& recipe);

}  // namespace kiln
