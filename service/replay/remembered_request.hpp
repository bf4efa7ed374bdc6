#pragma once

#include "core/protocol/protocol.hpp"

namespace kiln {

/// A compile as a working set remembers it: apart from what changes with the machine.
struct RememberedRequest {
  /// Empty for a request that is too large to remember.
  static std::optional<RememberedRequest> of(protocol::CompileInputs inputs);

  std::string bytes;   ///< The encoded inputs without the target. This is stored as a blob.
  BlobDigest digest;   ///< Of those.
  std::string target;  ///< The architecture and the choice of toolkit, encoded.
};

/// The inputs of a remembered request for any target. Empty if either is malformed.
std::optional<protocol::CompileInputs> inputs_for(std::string_view request,
                                                  std::string_view target);

}  // namespace kiln
