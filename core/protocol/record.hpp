#pragma once

#include <string>
#include <vector>

#include "core/base/digest.hpp"
#include "core/base/unknown_fields.hpp"
#include "kiln/artifact.hpp"

namespace kiln {

/// Describes one output; its digest is the handle. It has no time or path, so equal work gives
/// equal handles.
struct Record {
  Kind kind = Kind::cubin;
  std::string arch;
  std::string toolkit;  ///< The version that made the bytes; empty if that is not known.
  BlobDigest blob;
  std::vector<std::string> kernels;
  LoweredNames names;
  std::vector<std::string> unresolved;
  UnknownFields unknown;

  bool operator==(const Record&) const = default;
};

Handle handle_of(const Record& record);

/// A record with the bytes that it describes.
struct Product {
  Record record;
  std::string bytes;
};

/// Whether the product is, bit for bit, what the handle names.
bool is_intact(const Product& product, const Handle& handle);

/// Fills in the fields that come from the record.
Artifact to_artifact(const Record& record);

}  // namespace kiln
