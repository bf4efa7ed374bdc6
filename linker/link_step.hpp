#pragma once

#include <string>
#include <string_view>

#include "linker/nvjitlink.hpp"
#include "linker/policy/link_policy.hpp"

namespace kiln {

struct StepOutput {
  Product product;
  std::string log;
};

/// Runs one step of a plan, and checks what nvJitLink does not: that every input is in the output,
/// and so is all that the caller asked to keep. `device_runtime` is libcudadevrt.a, or empty.
Result<StepOutput> run_step(const NvJitLinkApi& api, const LinkPlan& plan, const LinkStep& step,
                            LinkUnits& units, std::string_view device_runtime);

}  // namespace kiln
