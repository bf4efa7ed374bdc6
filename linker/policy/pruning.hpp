#pragma once

#include <string_view>

#include "linker/policy/link_policy.hpp"

namespace kiln {

/// Whether the caller gave up any kernel or global.
bool prunes(const LinkWishes& wishes);

/// Adds the options that drop them to each step, and notes what the output must still have.
Result<void> add_pruning(const LinkWishes& wishes, LinkPlan& plan);

/// As nvJitLink matches `-kernels-used`: anywhere in the symbol, with `*` for any text.
bool matches_pattern(std::string_view symbol, std::string_view pattern);

}  // namespace kiln
