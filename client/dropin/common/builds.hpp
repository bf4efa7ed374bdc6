#pragma once

// How messages name a build of one of NVIDIA's libraries.

#include <span>
#include <string>

#include "client/dropin/common/dropin_files.hpp"

namespace kiln::dropin {

/// Such as "NVRTC 13.0 (build 3f9c0a1b…)", with the whole build id.
std::string name_of_build(const LibraryKind& kind, const protocol::LibraryInfo& build);
/// The builds that the toolkits have, or "no NVRTC".
std::string names_of_builds(const LibraryKind& kind,
                            std::span<const protocol::ToolkitInfo> toolkits);

constexpr std::string_view advice_on_missing_build =
    "give kilnd that build with --toolkit, or set KILN_FALLBACK=local or KILN_TOOLKIT";

}  // namespace kiln::dropin
