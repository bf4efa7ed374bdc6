#include "core/base/text.hpp"

#include <boost/locale/utf.hpp>
#include <iterator>

namespace kiln {
namespace {

namespace utf = boost::locale::utf;

/// Boost's whole-string conversions can drop the valid unit that follows an invalid one. This
/// replaces the invalid unit alone: a byte with its Latin-1 character, a wider one with U+FFFD.
template <class Unit>
std::string recode_as_utf8(std::basic_string_view<Unit> units) {
  std::string text;
  text.reserve(units.size());
  for (auto next = units.begin(); next != units.end();) {
    const auto start = next;
    utf::code_point code_point = utf::utf_traits<Unit>::decode(next, units.end());
    if (!utf::is_valid_codepoint(code_point)) {
      code_point = sizeof(Unit) == 1 ? static_cast<unsigned char>(*start) : replacement_character;
      next = start + 1;
    }
    utf::utf_traits<char>::encode(code_point, std::back_inserter(text));
  }
  return text;
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find(separator));
    if (!part.empty()) parts.push_back(part);
    text.remove_prefix(std::min(text.size(), part.size() + 1));
  }
  return parts;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blank = " \t\r\n\f\v";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(blank)));
  return text.substr(0, text.find_last_not_of(blank) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lowered{text};
  for (char& c : lowered) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lowered;
}

std::string to_valid_utf8(std::string_view bytes) {
  return recode_as_utf8(bytes);
}

std::string utf16_to_utf8(std::u16string_view units) {
  return recode_as_utf8(units);
}

std::string printable(std::string_view text) {
  std::string line;
  for (const char c : to_valid_utf8(text)) {
    if (static_cast<unsigned char>(c) < 0x20 || c == 0x7f) {
      line += c == '\n' ? "\\n" : fmt::format("\\x{:02x}", c);
    } else {
      line += c;
    }
  }
  return line;
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 400;
  return fmt::format(R"("{}{}")", printable(text.substr(0, longest)),
                     text.size() > longest ? "..." : "");
}

}  // namespace kiln
