#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kiln/handle.hpp"

namespace kiln {

using BlobDigest = Digest<struct OfBytes>;     ///< Names a blob.
using ResultKey = Digest<struct OfInputs>;     ///< Names what a task asks for.
using Fingerprint = Digest<struct OfToolkit>;  ///< Names one build of a toolkit.

std::array<std::byte, 32> sha256(std::string_view bytes);

inline BlobDigest digest_of(std::string_view bytes) {
  return {sha256(bytes)};
}

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view text);

template <class Meaning>
std::string to_hex(const Digest<Meaning>& digest) {
  return to_hex(digest.view());
}

/// Hashes labelled, length-prefixed fields, so that no two lists of fields give the same bytes.
class KeyBuilder {
 public:
  KeyBuilder& add(std::string_view label, std::string_view value);

  template <class Meaning>
  KeyBuilder& add(std::string_view label, const Digest<Meaning>& value) {
    return add(label, value.view());
  }

  template <class Range>
  KeyBuilder& add_each(std::string_view label, const Range& values) {
    for (const auto& value : values) add(label, value);
    return *this;
  }

  template <class Key>
  Key finish() const {
    return {sha256(fields_)};
  }

 private:
  std::string fields_;
};

}  // namespace kiln
