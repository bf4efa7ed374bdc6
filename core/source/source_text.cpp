#include "core/source/source_text.hpp"

#include <array>
#include <bit>
#include <boost/locale/utf.hpp>

#include "core/base/text.hpp"

namespace kiln {
namespace {

using namespace std::string_view_literals;

struct WideEncoding {
  std::string_view mark;  ///< The byte order mark, which is one code unit long.
  std::endian order;
};

// UTF-32 comes first, since its little-endian mark starts with UTF-16's.
constexpr std::array<WideEncoding, 4> wide_encodings{{
    {"\xff\xfe\0\0"sv, std::endian::little},
    {"\0\0\xfe\xff"sv, std::endian::big},
    {"\xff\xfe"sv, std::endian::little},
    {"\xfe\xff"sv, std::endian::big},
}};

/// UTF-16 in this machine's byte order, from any of the wide encodings.
std::u16string to_utf16(std::string_view bytes, const WideEncoding& encoding) {
  const std::size_t width = encoding.mark.size();
  std::u16string units;
  for (; bytes.size() >= width; bytes.remove_prefix(width)) {
    char32_t unit = 0;
    for (std::size_t i = 0; i < width; ++i) {
      const std::size_t at = encoding.order == std::endian::big ? i : width - 1 - i;
      unit = unit << 8U | static_cast<unsigned char>(bytes[at]);
    }
    if (unit > 0x10ffff) unit = replacement_character;
    boost::locale::utf::utf_traits<char16_t>::encode(unit, std::back_inserter(units));
  }
  if (!bytes.empty()) units += replacement_character;
  return units;
}

std::string to_narrow(std::string_view bytes) {
  for (const WideEncoding& encoding : wide_encodings) {
    if (bytes.starts_with(encoding.mark)) {
      return utf16_to_utf8(to_utf16(bytes.substr(encoding.mark.size()), encoding));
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
