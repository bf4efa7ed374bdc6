#pragma once

#include <string>
#include <string_view>

#include "linker/nvjitlink.hpp"
#include "linker/policy/link_policy.hpp"

namespace kiln {

struct Linked {
  Product product;
  std::string log;
};

/// Runs one step of a plan, and checks that success means success: every input is in the output,
/// and so is all that the caller asked to keep. `device_runtime` is libcudadevrt.a, or empty.
Result<Linked> run_step(const NvJitLinkApi& api, const LinkPlan& plan, const LinkStep& step,
                        Pieces& pieces, std::string_view device_runtime);

}  // namespace kiln
