#pragma once

#include <map>
#include <string>

#include "client/headers/directives.hpp"
#include "core/base/digest.hpp"
#include "kiln/headers.hpp"

namespace kiln {

struct Headers::Content {
  std::optional<Error> error;  ///< Why the names make no tree. Each compile with them reports it.
  std::string encoded;         ///< A `HeaderTree`.
  BlobDigest digest;
  std::map<std::string, Directives> directives;  ///< By relative path.
};

}  // namespace kiln
