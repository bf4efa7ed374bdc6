#include "service/encoding/base64.hpp"

#include <openssl/evp.h>

#include <algorithm>
#include <array>

namespace kiln {
namespace {

int convert(decltype(&EVP_EncodeBlock) function, std::string_view from, char* to) {
  return function(reinterpret_cast<unsigned char*>(to),
                  reinterpret_cast<const unsigned char*>(from.data()),
                  static_cast<int>(from.size()));
}

}  // namespace

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  convert(EVP_EncodeBlock, bytes, text.data());
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string digits{text};
  std::erase_if(digits, [](char c) { return c == '\n' || c == '\r' || c == ' '; });
  while (digits.ends_with('=')) digits.pop_back();
  // OpenSSL would read a '=' inside as a zero, and skip some other characters at either end.
  const auto is_digit = [](unsigned char c) { return std::isalnum(c) || c == '+' || c == '/'; };
  if (digits.size() % 4 == 1 || !std::ranges::all_of(digits, is_digit)) return std::nullopt;

  const std::size_t size = digits.size() * 3 / 4;
  digits.resize((digits.size() + 3) / 4 * 4, 'A');
  // In place, a block at a time, so that a large input is not held once more.
  std::array<char, 3 << 10> block{};
  for (std::size_t from = 0, to = 0; from < digits.size(); from += 4 << 10, to += block.size()) {
    const int count =
        convert(EVP_DecodeBlock, std::string_view{digits}.substr(from, 4 << 10), block.data());
    if (count < 0) return std::nullopt;
    std::copy_n(block.begin(), count, &digits[to]);
  }
  digits.resize(size);
  return digits;
}

}  // namespace kiln
