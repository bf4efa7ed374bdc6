#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

/// Not `fmt::join`, since every file would then have to compile <fmt/ranges.h>.
template <class Range>
std::string join(const Range& parts, std::string_view separator) {
  std::string text;
  std::string_view between;
  for (const auto& part : parts) {
    text.append(between).append(part);
    between = separator;
  }
  return text;
}

template <class Range, class Value>
bool contains(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

/// Empty parts are left out.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string_view trim(std::string_view text);
/// Changes only ASCII letters, whatever the locale of the process that Kiln is loaded into.
std::string lower_case(std::string_view text);

/// Empty unless all of `text` is a number that fits.
template <std::integral Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

/// Reads each byte that is not part of valid UTF-8 as Latin-1, its likeliest meaning.
std::string to_valid_utf8(std::string_view bytes);
constexpr char16_t replacement_character = 0xfffd;
/// A surrogate without its partner becomes `replacement_character`.
std::string utf16_to_utf8(std::u16string_view units);

/// Valid UTF-8 on one line: control characters are written as escapes.
std::string printable(std::string_view text);
/// A caller's text for use in a message: printable, in quotes, and cut if it is very long.
std::string quote(std::string_view text);

}  // namespace kiln
