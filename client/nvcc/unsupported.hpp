#pragma once

#include "kiln/error.hpp"

namespace kiln::nvcc {

/// Says why a command or a step has to be done the plainer way.
inline Error unsupported(std::string reason) {
  return {ErrorCode::unsupported, std::move(reason)};
}

}  // namespace kiln::nvcc
