#pragma once

#include <string_view>

#include "linker/policy/link_policy.hpp"

namespace kiln {

/// Whether the caller lets the link drop any kernel or global.
bool prunes(const LinkSpec& spec);

/// Adds nvJitLink's pruning options to each step, and notes in the plan what the output must keep.
Result<void> add_pruning(const LinkSpec& spec, LinkPlan& plan);

/// As nvJitLink matches `-kernels-used`: anywhere in the symbol, with `*` for any text.
bool matches_pattern(std::string_view symbol, std::string_view pattern);

}  // namespace kiln
