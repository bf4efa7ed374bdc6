#pragma once

#include <cstdint>
#include <string>

#include "kiln/requirements.hpp"

namespace kiln {

/// Whether a compile started from a precompiled header. That changes its time, never its result.
struct PrecompiledHeaderUse {
  bool used = false;
  /// How many of the source's lines the header had. With none, it still had NVRTC's built-in
  /// header and the pre-includes.
  std::uint32_t lines = 0;
  std::string reason{};  ///< Why it did not have all of the leading includes. Empty if it did.

  bool operator==(const PrecompiledHeaderUse& other) const {
    return used == other.used && lines == other.lines && reason == other.reason;
  }
  bool operator!=(const PrecompiledHeaderUse& other) const { return !(*this == other); }
};

}  // namespace kiln
