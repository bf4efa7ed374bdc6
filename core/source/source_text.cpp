#include "core/source/source_text.hpp"

#include <array>
#include <bit>

#include "core/base/text.hpp"

namespace kiln {
namespace {

using namespace std::string_view_literals;

struct WideEncoding {
  std::string_view mark;  ///< As long as one code unit.
  std::endian order;
};

// UTF-32 comes first, since its little-endian mark starts with UTF-16's.
constexpr std::array<WideEncoding, 4> wide_encodings{{
    {"\xff\xfe\0\0"sv, std::endian::little},
    {"\0\0\xfe\xff"sv, std::endian::big},
    {"\xff\xfe"sv, std::endian::little},
    {"\xfe\xff"sv, std::endian::big},
}};

char32_t first_unit(std::string_view bytes, const WideEncoding& encoding) {
  const std::size_t width = encoding.mark.size();
  char32_t unit = 0;
  for (std::size_t i = 0; i < width; ++i) {
    const std::size_t at = encoding.order == std::endian::big ? i : width - 1 - i;
    unit = unit << 8U | static_cast<unsigned char>(bytes[at]);
  }
  return unit;
}

std::string to_utf8(std::string_view bytes, const WideEncoding& encoding) {
  constexpr char32_t replacement = 0xfffd;
  const auto is_high = [](char32_t unit) { return unit >= 0xd800 && unit < 0xdc00; };
  const auto is_low = [](char32_t unit) { return unit >= 0xdc00 && unit < 0xe000; };
  const std::size_t width = encoding.mark.size();

  std::string text;
  while (bytes.size() >= width) {
    char32_t unit = first_unit(bytes, encoding);
    bytes.remove_prefix(width);
    if (is_high(unit) && bytes.size() >= width && is_low(first_unit(bytes, encoding))) {
      unit = 0x10000 + ((unit - 0xd800) << 10U) + (first_unit(bytes, encoding) - 0xdc00);
      bytes.remove_prefix(width);
    }
    append_utf8(text, is_high(unit) || is_low(unit) || unit > 0x10ffff ? replacement : unit);
  }
  if (!bytes.empty()) append_utf8(text, replacement);
  return text;
}

std::string to_narrow(std::string_view bytes) {
  for (const WideEncoding& encoding : wide_encodings) {
    if (bytes.starts_with(encoding.mark)) {
      return to_utf8(bytes.substr(encoding.mark.size()), encoding);
    }
  }
  constexpr std::string_view utf8_mark = "\xef\xbb\xbf";
  while (bytes.starts_with(utf8_mark)) bytes.remove_prefix(utf8_mark.size());
  return std::string{bytes};
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  std::string text = to_narrow(bytes);
  if (text.find('\r') == std::string::npos) return text;
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');

  std::size_t kept = 0;
  for (const char c : text) {
    while (c == '\n' && kept > 0 && text[kept - 1] == '\r') --kept;
    text[kept++] = c;
  }
  text.resize(kept);
  return text;
}

std::optional<std::size_t> line_of_nul(std::string_view text) {
  const std::size_t at = text.find('\0');
  if (at == std::string_view::npos) return std::nullopt;
  return 1 + std::ranges::count(text.substr(0, at), '\n');
}

}  // namespace kiln
