#pragma once

#include <string>
#include <string_view>

#include "kiln/artifact.hpp"

namespace kiln::cli {

/// Whether `name` is identifiers with `::` between them.
bool is_qualified_name(std::string_view name);

/// A C++ source file that defines `variable` as a `const kiln::Embedded`.
std::string embedding_source(std::string_view variable, std::string_view bytes,
                             const LoweredNames& names);

}  // namespace kiln::cli
