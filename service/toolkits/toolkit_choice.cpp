#include "service/toolkits/toolkit_choice.hpp"

#include <set>

#include "core/base/text.hpp"
#include "core/toolkit/packages.hpp"
#include "core/toolkit/toolkit_name.hpp"

namespace kiln {
namespace {

using protocol::ToolkitInfo;
using Candidates = std::vector<const ToolkitInfo*>;

/// Machine code runs on any driver of its major version. PTX needs one that is as new as itself.
bool suits_driver(Version toolkit, Version driver, Architecture target) {
  return target.code == Architecture::Code::ptx ? toolkit <= driver : toolkit.major <= driver.major;
}

Error no_such_toolkit(std::span<const ToolkitInfo> toolkits, std::string_view name,
                      const JobKind& kind) {
  const std::string cause = fmt::format("the service has no {}{}", kind.tool,
                                        name.empty() ? "" : " named " + quote(name));
  std::vector<std::string> versions;
  for (const ToolkitInfo& toolkit : toolkits) {
    if (const Version version = (toolkit.*kind.library).version) {
      versions.push_back(to_string(version));
    } else if (const std::string problem = problem_with(kind.tool, toolkit.problems);
               !problem.empty() && matches_name(toolkit, name)) {
      return {ErrorCode::no_toolkit,
              fmt::format("{}: in the toolkit {}, {}", cause, quote(toolkit.directory), problem)};
    }
  }
  if (versions.empty()) return {ErrorCode::no_toolkit, cause + "; see kiln doctor"};
  return {ErrorCode::no_toolkit, fmt::format("{}; it has {}, so change --toolkit or KILN_TOOLKIT, "
                                             "or give kilnd that toolkit with KILND_TOOLKIT=DIR",
                                             cause, join(versions, ", "))};
}

Error no_such_target(const Candidates& candidates, Architecture target) {
  std::set<std::uint32_t> numbers;
  std::vector<std::string> versions;
  for (const ToolkitInfo* toolkit : candidates) {
    numbers.insert(toolkit->architectures.begin(), toolkit->architectures.end());
    versions.push_back(to_string(toolkit->version));
  }
  std::vector<std::string> valid;
  valid.reserve(numbers.size());
  for (const std::uint32_t number : numbers) {
    valid.push_back(to_string(Architecture{.number = number, .code = target.code}));
  }
  return {ErrorCode::bad_architecture,
          fmt::format("{} is not a target of CUDA {}; the valid ones are {}", to_string(target),
                      join(versions, " or "), join(valid, ", "))};
}

}  // namespace

Result<const ToolkitInfo*> choose_toolkit(std::span<const ToolkitInfo> toolkits,
                                          const protocol::ToolkitChoice& choice,
                                          Architecture target, const JobKind& kind) {
  Candidates named;
  for (const ToolkitInfo& toolkit : toolkits) {
    const protocol::LibraryInfo& library = toolkit.*kind.library;
    if (library.version && matches_name(toolkit, library, choice.name)) named.push_back(&toolkit);
  }
  if (named.empty()) return no_such_toolkit(toolkits, choice.name, kind);

  const ToolkitInfo* newest = nullptr;
  for (const ToolkitInfo* toolkit : named) {
    // Only NVRTC can list its targets. A toolkit without NVRTC is assumed to have any.
    if (toolkit->nvrtc.version && !contains(toolkit->architectures, target.number)) continue;
    if (suits_driver(toolkit->version, choice.driver, target)) return toolkit;
    if (!newest) newest = toolkit;
  }
  if (!newest) return no_such_target(named, target);
  return newest;
}

}  // namespace kiln
