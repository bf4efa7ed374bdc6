#include "client/dropin/shim/toolkit.hpp"

#include "client/dropin/common/places.hpp"
#include "client/dropin/shim/lasting.hpp"
#include "client/dropin/shim/remote.hpp"
#include "core/base/text.hpp"

namespace kiln::dropin {
namespace {

using protocol::ToolkitInfo;

Result<ToolkitInfo> look_up(Session& session, const std::string& name, const Library& kind) {
  auto toolkits = toolkits_of(session);
  if (!toolkits) return toolkits.error();
  for (ToolkitInfo& toolkit : *toolkits) {
    const auto& [version, build_id] = toolkit.*kind.part;
    if (version && (parse_version(name) == version || name == std::to_string(version.major) ||
                    name == "build:" + build_id || name == to_hex(toolkit.fingerprint))) {
      return std::move(toolkit);
    }
  }
  return Error{ErrorCode::no_toolkit,
               fmt::format("the service has no toolkit named {}", quote(name))};
}

}  // namespace

const ToolkitInfo* chosen_toolkit(const RealLibrary& library) noexcept try {
  static constinit std::array<Lasting<Result<ToolkitInfo>>, 2> chosen;  // For each kind of library.
  if (variable("KILN_TOOLKIT").empty()) return nullptr;
  const Library& kind = library.kind();
  const auto& toolkit = chosen.at(&kind == &nvrtc ? 0 : 1).get([&] {
    return std::make_unique<Result<ToolkitInfo>>(
        Remote::get().ask<ToolkitInfo>(library, [&kind](Session& session, const std::string& name) {
          return look_up(session, name, kind);
        }));
  });
  return toolkit ? &*toolkit : nullptr;
} catch (const std::exception&) {
  return nullptr;
}

Version reported_version(const RealLibrary& library) {
  const ToolkitInfo* chosen = chosen_toolkit(library);
  return chosen ? (chosen->*library.kind().part).version : library.version();
}

}  // namespace kiln::dropin
