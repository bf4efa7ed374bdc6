#pragma once

#include <string>
#include <vector>

#include "kiln/result.hpp"

namespace kiln::cli {

using Words = std::vector<std::string>;

/// For a command line that is wrong. The exit status is 2.
inline Error usage_error(std::string message) {
  return {ErrorCode::bad_request, std::move(message)};
}

}  // namespace kiln::cli
