#pragma once

#include <optional>
#include <string>

#include "core/binary/fatbin.hpp"

namespace kiln {

/// The cubin, or failing that the PTX, that a link for `target` takes from a fatbin, decompressed.
/// Empty if there is none, or if it cannot be read.
std::optional<std::string> code_for(const Fatbin& fatbin, Architecture target);

}  // namespace kiln
