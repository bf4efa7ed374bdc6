#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <type_traits>

namespace kiln {

/// Empty unless the whole range lies inside `bytes`.
inline std::optional<std::string_view> slice(std::string_view bytes, std::uint64_t offset,
                                             std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) return std::nullopt;
  return bytes.substr(offset, size);
}

/// Copies a number or a plain struct from any alignment. Empty if it does not fit.
template <class T>
  requires std::is_trivially_copyable_v<T>
std::optional<T> read_at(std::string_view bytes, std::uint64_t offset) {
  const auto part = slice(bytes, offset, sizeof(T));
  if (!part) return std::nullopt;
  T value{};
  std::memcpy(&value, part->data(), part->size());
  return value;
}

}  // namespace kiln
