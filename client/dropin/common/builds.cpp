#include "client/dropin/common/builds.hpp"

#include "core/base/text.hpp"

namespace kiln::dropin {

std::string name_of_build(const LibraryKind& kind, const protocol::LibraryInfo& build) {
  const std::string version = build.version ? ' ' + to_string(build.version) : "";
  if (build.build_id.empty()) return fmt::format("{}{} (no build id)", kind.title, version);
  return fmt::format("{}{} (build {})", kind.title, version, build.build_id);
}

std::string names_of_builds(const LibraryKind& kind,
                            std::span<const protocol::ToolkitInfo> toolkits) {
  std::vector<std::string> names;
  for (const protocol::ToolkitInfo& toolkit : toolkits) {
    const protocol::LibraryInfo& build = toolkit.*kind.part;
    const std::string name = name_of_build(kind, build);
    if ((build.version || !build.build_id.empty()) && !contains(names, name)) names.push_back(name);
  }
  return names.empty() ? fmt::format("no {}", kind.title) : join(names, " and ");
}

}  // namespace kiln::dropin
