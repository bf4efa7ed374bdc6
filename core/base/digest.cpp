#include "core/base/digest.hpp"

// The EVP interface loads providers and a config file first, which takes longer than a cache hit.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <boost/algorithm/hex.hpp>
#include <charconv>

#include "core/base/text.hpp"

namespace kiln {

constexpr std::string_view handle_prefix = "kiln:";

std::array<std::byte, 32> sha256(std::string_view bytes) {
  std::array<std::byte, 32> digest{};
  SHA256_CTX context;
  SHA256_Init(&context);
  SHA256_Update(&context, bytes.data(), bytes.size());
  SHA256_Final(reinterpret_cast<unsigned char*>(digest.data()), &context);
  return digest;
}

std::string to_hex(std::string_view bytes) {
  std::string text(2 * bytes.size(), '\0');
  boost::algorithm::hex_lower(bytes.begin(), bytes.end(), text.data());
  return text;
}

// Not Boost's `unhex`, which reports bad input by an exception.
std::optional<std::string> from_hex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (const char* pair = text.begin(); pair != text.end(); pair += 2) {
    unsigned char byte = 0;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

KeyBuilder& KeyBuilder::add(std::string_view label, std::string_view value) {
  for (const std::string_view part : {label, value}) {
    fields_.append(std::to_string(part.size())).append(":").append(part);
  }
  return *this;
}

std::string to_string(const Handle& handle) {
  return std::string{handle_prefix} + to_hex(handle);
}

Result<Handle> parse_handle(std::string_view text) {
  Handle handle;
  const auto bytes =
      text.starts_with(handle_prefix) ? from_hex(text.substr(handle_prefix.size())) : std::nullopt;
  if (!bytes || bytes->size() != handle.bytes.size()) {
    return Error{ErrorCode::bad_request,
                 quote(text) + R"( is not a handle, which is "kiln:" and 64 hex digits)"};
  }
  std::memcpy(handle.bytes.data(), bytes->data(), bytes->size());
  return handle;
}

}  // namespace kiln
