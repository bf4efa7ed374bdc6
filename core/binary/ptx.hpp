#pragma once

#include <string_view>

#include "core/base/version.hpp"
#include "core/binary/symbols.hpp"
#include "core/options/architecture.hpp"

namespace kiln {

/// What the top level of a PTX module says.
struct PtxModule {
  Architecture architecture;  ///< Always a `compute_` one.
  Version toolkit;            ///< From the compiler's banner. 0.0 without one.
  Symbols symbols;
};

/// Whether the first thing that is not a comment is `.version`.
bool is_ptx(std::string_view bytes);
/// Safe on any bytes. Refuses a truncated module, but leaves its grammar to ptxas.
Result<PtxModule> read_ptx(std::string_view bytes);

}  // namespace kiln
