#pragma once

// Whether a request's target is left to KILN_ARCH or the GPU. Asking the GPU starts the driver,
// which takes far longer than a hit, so it is done only where the target is needed.

#include "core/options/compile_options.hpp"
#include "core/options/link_options.hpp"
#include "kiln/requests.hpp"

namespace kiln {

inline bool takes_default_target(const CompileRequest& request) {
  return !names_architecture(request.options);
}

/// A partial link keeps the targets of its inputs.
inline bool takes_default_target(const LinkRequest& request) {
  if (names_architecture(request.options) || request.emit == Kind::ltoir) return false;
  const auto options = parse_link_options(request.options);
  return options && !options->relocatable;
}

}  // namespace kiln
