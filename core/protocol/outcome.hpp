#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/protocol/record.hpp"
#include "core/source/file_table.hpp"
#include "kiln/precompiled_header.hpp"

namespace kiln {

/// Names a prefix (a source's leading directives) and everything else that its precompiled header
/// depends on, except the caller's files.
using PrefixKey = Digest<struct OfPrefix>;

/// How a compile or link ended. This is what the cache keeps under a key.
struct Outcome {
  ReadSet reads;                ///< Empty for a link.
  std::vector<Handle> handles;  ///< What was asked for, then any by-products. Empty on error.
  std::optional<Error> error;
  std::string log;
  std::vector<std::string> options;  ///< What the NVIDIA library was given.
  std::uint32_t milliseconds = 0;    ///< How long the job took, which is what a hit saves.
  // cache/store/retirements.hpp tells from these two whether the outcome has been retired.
  std::optional<PrefixKey> prefix;  ///< Of the precompiled header that the job started from.
  std::uint64_t epoch = 0;          ///< The tenant's epoch when the job was requested.
  std::optional<PrecompiledHeaderUse> precompiled_header;  ///< Only for a compile.

  bool operator==(const Outcome&) const = default;
};

/// Whether a caller could tell the two apart, other than by the times that their logs report.
bool differ(const Outcome& one, const Outcome& other);

/// What a job returns: an outcome with its products.
struct JobOutput {
  Outcome outcome;
  std::vector<Product> products;  ///< One for each of `outcome.handles`.

  void add(Product product) {
    outcome.handles.push_back(handle_of(product.record));
    products.push_back(std::move(product));
  }
};

}  // namespace kiln
