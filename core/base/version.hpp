#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kiln {

/// The version of a CUDA library or driver. 0.0 stands for "absent" or "unknown".
struct Version {
  std::uint32_t major = 0;
  std::uint32_t minor = 0;

  explicit constexpr operator bool() const { return major != 0; }
  auto operator<=>(const Version&) const = default;
};

std::string to_string(Version version);
/// Reads "13.2" and "13.2.51".
std::optional<Version> parse_version(std::string_view text);

/// Kiln's own release.
std::string_view kiln_version();

}  // namespace kiln
