#pragma once

#include <string>

#include "core/base/codec.hpp"

namespace kiln {

/// The room that a field or an element of this size takes in the encoding of core/base/codec.hpp.
constexpr std::size_t framed_size(std::size_t size) {
  return codec::length_bytes + size;
}

/// What goes before it. For values that are too large to be copied into an `encode`.
inline void append_length(std::string& out, std::size_t size) {
  for (std::size_t i = 0; i < codec::length_bytes; ++i) out += static_cast<char>(size >> (8 * i));
}

}  // namespace kiln
