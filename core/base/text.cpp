#include "core/base/text.hpp"

#include "core/base/digest.hpp"

namespace kiln {
namespace {

/// The length of the UTF-8 sequence that starts `bytes`, or 0 (RFC 3629, section 4).
std::size_t sequence_length(std::string_view bytes) {
  const auto within = [&](std::size_t at, unsigned low, unsigned high) {
    if (at >= bytes.size()) return false;
    const auto byte = static_cast<unsigned char>(bytes[at]);
    return byte >= low && byte <= high;
  };
  if (within(0, 0, 0x7f)) return 1;
  if (!within(0, 0xc2, 0xf4)) return 0;

  const auto lead = static_cast<unsigned char>(bytes[0]);
  unsigned low = 0x80;
  unsigned high = 0xbf;
  if (lead == 0xe0) low = 0xa0;
  if (lead == 0xf0) low = 0x90;
  if (lead == 0xed) high = 0x9f;
  if (lead == 0xf4) high = 0x8f;
  if (!within(1, low, high)) return 0;
  if (lead < 0xe0) return 2;
  if (!within(2, 0x80, 0xbf)) return 0;
  if (lead < 0xf0) return 3;
  return within(3, 0x80, 0xbf) ? 4 : 0;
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

void append_utf8(std::string& text, char32_t code_point) {
  if (code_point < 0x80) {
    text += static_cast<char>(code_point);
    return;
  }
  unsigned trailing = 1;
  if (code_point >= 0x800) ++trailing;
  if (code_point >= 0x10000) ++trailing;
  text += static_cast<char>((0xff80U >> trailing) | (code_point >> (6 * trailing)));
  while (trailing-- > 0) text += static_cast<char>(0x80U | ((code_point >> (6 * trailing)) & 63U));
}

std::string to_valid_utf8(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const std::size_t length = sequence_length(bytes);
    if (length == 0) append_utf8(text, static_cast<unsigned char>(bytes[0]));
    text += bytes.substr(0, length);
    bytes.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text;
}

std::string printable(std::string_view text) {
  std::string line;
  for (const char c : to_valid_utf8(text)) {
    if (static_cast<unsigned char>(c) < 0x20 || c == 0x7f) {
      line += c == '\n' ? "\\n" : "\\x" + to_hex({&c, 1});
    } else {
      line += c;
    }
  }
  return line;
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 400;
  return fmt::format(R"("{}{})", printable(text.substr(0, longest)),
                     text.size() > longest ? "...\"" : "\"");
}

}  // namespace kiln
