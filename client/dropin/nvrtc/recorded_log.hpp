#pragma once

#include <optional>
#include <string>

#include "core/options/compile_options.hpp"

namespace kiln::dropin {

/// A compile that records paths is given absolute ones, and its log has those. NVRTC's own has them
/// as the caller spelled them, and programs look their sources up by that. This puts the program's
/// name back. Empty if the log has another path that the caller may have spelled otherwise.
std::optional<std::string> log_as_spelled(std::string log, const std::string& program,
                                          const CompileOptions& options);

}  // namespace kiln::dropin
