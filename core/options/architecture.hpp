#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "kiln/result.hpp"

namespace kiln {

/// A compile target, such as sm_90, sm_100f or compute_80.
struct Architecture {
  enum class Code : std::uint8_t { machine, ptx };              ///< "sm_" or "compute_".
  enum class Reach : std::uint8_t { portable, family, exact };  ///< No suffix, "f" or "a".

  std::uint32_t number = 0;  ///< Ten times the major compute capability, plus the minor.
  Reach reach = Reach::portable;
  Code code = Code::machine;

  auto operator<=>(const Architecture&) const = default;
};

/// Takes NVIDIA's names in any case, and "90", "9.0", "sm90" and "9.0a".
Result<Architecture> parse_architecture(std::string_view text);
std::string to_string(Architecture architecture);
/// Whether the text is an architecture exactly as NVIDIA's libraries spell it.
bool is_nvidia_spelling(std::string_view text);

/// Whether code that was built for `built` runs on a GPU. Only `gpu.number` counts.
bool can_run_on(Architecture built, Architecture gpu);

}  // namespace kiln
