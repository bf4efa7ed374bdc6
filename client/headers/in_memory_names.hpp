#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>

#include "client/headers/path_map.hpp"
#include "client/headers/snapshot.hpp"
#include "core/protocol/protocol.hpp"
#include "core/source/file_table.hpp"

namespace kiln {

/// What a compile may look for on the caller's disk.
struct DiskLookups {
  const PathMap& paths;
  std::span<const std::string> pre_includes;  ///< As `paths` has rewritten them.
  const std::set<std::string>& included;      ///< The names in `#include` lines, as written.
  const FileTable& table;
  const Identities& identities;  ///< Of the table's files.
};

/// The name of the program or of an in-memory header, if one of the lookups could reach it. Bare
/// NVRTC would then read the text in memory, or skip the file for that text's `#pragma once`.
std::optional<std::string> name_reached_by_path(const std::string& program,
                                                std::span<const protocol::NamedHeader> headers,
                                                const DiskLookups& lookups);

}  // namespace kiln
