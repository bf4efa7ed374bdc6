#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>

#include "kiln/result.hpp"

#if __cplusplus >= 202002L
#include <compare>
#endif

namespace kiln {

/// A SHA-256. `Meaning` keeps digests of different things from being mixed up.
template <class Meaning>
struct Digest {
  std::array<std::byte, 32> bytes{};

  std::string_view view() const { return {reinterpret_cast<const char*>(bytes.data()), 32}; }
#if __cplusplus >= 202002L
  auto operator<=>(const Digest&) const = default;
#else
  bool operator==(const Digest& other) const { return bytes == other.bytes; }
  bool operator!=(const Digest& other) const { return bytes != other.bytes; }
  bool operator<(const Digest& other) const { return bytes < other.bytes; }
  bool operator>(const Digest& other) const { return bytes > other.bytes; }
  bool operator<=(const Digest& other) const { return bytes <= other.bytes; }
  bool operator>=(const Digest& other) const { return bytes >= other.bytes; }
#endif
};

/// Names an artifact by its content, so it means the same in every process and on every node.
using Handle = Digest<struct OfRecord>;

/// "kiln:" and 64 hex digits.
std::string to_string(const Handle& handle);
Result<Handle> parse_handle(std::string_view text);

}  // namespace kiln

template <class Meaning>
struct std::hash<kiln::Digest<Meaning>> {
  std::size_t operator()(const kiln::Digest<Meaning>& digest) const noexcept {
    std::size_t prefix = 0;
    std::memcpy(&prefix, digest.bytes.data(), sizeof prefix);
    return prefix;
  }
};
