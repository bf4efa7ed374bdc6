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
void append_utf8(std::string& text, char32_t code_point);

/// Valid UTF-8 on one line: control characters are written as escapes.
std::string printable(std::string_view text);
/// Someone else's text inside a message: printable, in quotes, and cut if it is very long.
std::string quote(std::string_view text);

}  // namespace kiln
