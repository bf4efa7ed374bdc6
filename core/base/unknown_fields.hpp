#pragma once

#include <string>

namespace kiln {

/// The last member of a struct that is named by the digest of its encoding. It holds the fields
/// that a later release has added, so the struct encodes to the very bytes that it was decoded
/// from. Decoding refuses bytes that would encode differently.
struct UnknownFields {
  std::string bytes;

  bool operator==(const UnknownFields&) const = default;
};

}  // namespace kiln
