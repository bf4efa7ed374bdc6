#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace kiln::nvcc {

using RenameFile = std::function<std::string(std::string_view)>;

/// Preprocessed or generated C++, with `rename` applied to the quoted name in each line marker
/// (`# 1 "name"`), `#line` and `#include`. What looks like one inside a raw string stays as it is.
std::string with_renamed_files(std::string_view code, const RenameFile& rename);

}  // namespace kiln::nvcc
