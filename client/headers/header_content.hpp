#pragma once

#include <map>
#include <string>

#include "client/headers/directives.hpp"
#include "core/base/digest.hpp"
#include "kiln/headers.hpp"

namespace kiln {

struct Headers::Content {
  std::optional<Error> error;  ///< For invalid names. Each compile with these headers reports it.
  std::string encoded;         ///< A `HeaderTree`.
  BlobDigest digest;
  std::map<std::string, Directives> directives;  ///< By relative path.
};

}  // namespace kiln
