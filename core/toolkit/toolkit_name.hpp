#pragma once

#include <string_view>

#include "core/protocol/protocol.hpp"

namespace kiln {

/// Followed by a build id, this names the toolkit that has that build of a library.
constexpr std::string_view build_name_prefix = "build:";

/// Whether `name` means this library of the toolkit: by its version, its major version or its build
/// id, or by the toolkit's fingerprint. An empty name matches every toolkit.
bool matches_name(const protocol::ToolkitInfo& toolkit, const protocol::LibraryInfo& library,
                  std::string_view name);
/// Whether the toolkit has that name, for a compile or for a link.
bool matches_name(const protocol::ToolkitInfo& toolkit, std::string_view name);

/// Whether `name` is a fingerprint or a build id, which only one build can have.
bool names_one_build(std::string_view name);

}  // namespace kiln
