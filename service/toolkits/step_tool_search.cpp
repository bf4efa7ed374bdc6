#include "service/toolkits/step_tool_search.hpp"

#include "core/base/text.hpp"
#include "core/source/paths.hpp"
#include "core/toolkit/installs.hpp"
#include "core/toolkit/step_tools.hpp"
#include "core/toolkit/toolkit_places.hpp"

namespace kiln {

Fingerprint fingerprint_of_tool(const std::string& path) {
  return {sha256(stamp_of(path))};
}

StepToolSearch::StepToolSearch(const Toolkits& toolkits, const WorkerSettings& settings)
    : toolkits_{toolkits},
      source_{settings.toolkit_source},
      usual_places_{settings.toolkits.empty() && source_ == ToolkitSource::service
                        ? ToolkitPlaces::from_environment(settings.program).usual
                        : std::vector<std::string>{}} {}

Result<Toolkits::List> StepToolSearch::find(const protocol::StepTool& tool) {
  if (!contains(step_tool_names, tool.name)) {
    return Error{ErrorCode::bad_request,
                 fmt::format("{} is none of {}", quote(tool.name), join(step_tool_names, ", "))};
  }
  for (const std::string& path : candidates(tool)) {
    const std::string stamp = stamp_of(path);
    if (digest_of_file(path, stamp) != tool.digest) continue;
    return std::make_shared<Toolkits::List::element_type>(
        1, protocol::ToolkitInfo{.fingerprint = {sha256(stamp)}, .directory = path});
  }
  return Error{ErrorCode::no_toolkit,
               fmt::format("the service lacks this build of {} (SHA-256 {}); give kilnd its "
                           "toolkit with --toolkit, or set KILN_FALLBACK=local",
                           tool.name, to_hex(tool.digest).substr(0, 12))};
}

std::vector<std::string> StepToolSearch::candidates(const protocol::StepTool& tool) const {
  std::vector<std::string> paths;
  if (source_ == ToolkitSource::callers && base_name(tool.path) == tool.name) {
    paths.push_back(tool.path);
  }
  for (const auto& toolkits : {toolkits_.named_paths(), usual_places_}) {
    for (const std::string& toolkit : toolkits) {
      std::ranges::move(find_programs(toolkit, tool.name), std::back_inserter(paths));
    }
  }
  return paths;
}

std::optional<BlobDigest> StepToolSearch::digest_of_file(const std::string& path,
                                                         const std::string& stamp) {
  if (auto known = digests_.find(stamp)) return known;
  const auto bytes = read_file(path);
  if (!bytes || stamp_of(path) != stamp) return std::nullopt;
  const BlobDigest digest = digest_of(*bytes);
  digests_.put(stamp, digest);
  return digest;
}

}  // namespace kiln
