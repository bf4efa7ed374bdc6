#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "client/headers/directives.hpp"
#include "core/base/digest.hpp"
#include "kiln/headers.hpp"

namespace kiln {

/// Flat headers have their files here. Layered headers have only `digest` and `layers`.
struct Headers::Content {
  std::optional<Error> error;  ///< For invalid names. Each compile with these headers reports it.
  std::string encoded;         ///< A `HeaderTree`.
  BlobDigest digest;
  std::map<std::string, Directives> directives;  ///< By relative path.
  std::vector<Headers> layers;                   ///< Two or more flat ones, the lowest first.
};

/// The flat headers that these consist of, the lowest first. None of them is empty.
std::vector<Headers> layers_of(const Headers& headers);

/// The layers' files as flat headers, which copies, scans and hashes them all again.
Headers merged(std::span<const Headers> layers);

}  // namespace kiln
