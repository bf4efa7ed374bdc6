#include "client/dropin/shim/toolkit.hpp"

#include "client/dropin/common/places.hpp"
#include "client/dropin/shim/lasting.hpp"
#include "client/dropin/shim/remote.hpp"
#include "core/codec.hpp"
#include "core/text.hpp"

namespace kiln::dropin {
namespace {

using protocol::ToolkitInfo;
using Part = protocol::LibraryInfo ToolkitInfo::*;

Result<ToolkitInfo> look_up(Session& session, const std::string& name, Part part) {
  const auto body = session.connection().call({.target = "/v1/toolkits"});
  if (!body) return body.error();
  for (auto& toolkit :
       decode<std::vector<ToolkitInfo>>(*body).value_or(std::vector<ToolkitInfo>{})) {
    const auto& [version, build_id] = toolkit.*part;
    if (version && (parse_version(name) == version || name == concat(version.major) ||
                    name == "build:" + build_id || name == to_hex(toolkit.fingerprint))) {
      return std::move(toolkit);
    }
  }
  return Error{ErrorCode::no_toolkit, concat("the service has no toolkit named ", quote(name))};
}

}  // namespace

const ToolkitInfo* chosen_toolkit(const RealLibrary& real, Part library) noexcept try {
  static constinit Lasting<Result<ToolkitInfo>> chosen;
  if (variable("KILN_TOOLKIT").empty()) return nullptr;
  const auto& toolkit = chosen.get([&] {
    return std::make_unique<Result<ToolkitInfo>>(
        Remote::get().ask<ToolkitInfo>(real, [library](Session& session, const std::string& name) {
          return look_up(session, name, library);
        }));
  });
  return toolkit ? &*toolkit : nullptr;
} catch (const std::exception&) {
  return nullptr;
}

}  // namespace kiln::dropin
