#pragma once

#include "kiln/result.hpp"

/// Gives the value of a `Result`, or else returns its error from the calling function:
///
///   const std::string text = KILN_TRY(read_file(path));
///
/// Not for coroutines, which cannot `return`, nor inside a braced list, which GCC would then leak.
#define KILN_TRY(...)                             \
  ({                                              \
    auto kiln_result = (__VA_ARGS__);             \
    if (!kiln_result) return kiln_result.error(); \
    std::move(kiln_result).value();               \
  })
