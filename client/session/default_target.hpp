#pragma once

// Whether a request's target is left to KILN_ARCH or the GPU. Asking the GPU starts the driver,
// which takes far longer than a hit, so it is done only where the target is needed.

#include "client/gpu/device.hpp"
#include "core/options/compile_options.hpp"
#include "core/options/link_options.hpp"
#include "kiln/requests.hpp"
#include "kiln/settings.hpp"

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

/// The GPU that a request without an architecture is for. It can differ from thread to thread.
std::optional<Gpu> default_gpu(const ClientSettings& settings, const auto& request) {
  if (!settings.arch.empty() || !takes_default_target(request)) return std::nullopt;
  const auto gpu = current_gpu();
  return gpu ? std::optional{*gpu} : std::nullopt;
}

}  // namespace kiln
