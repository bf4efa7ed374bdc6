#include "core/toolkit/toolkit_name.hpp"

#include "core/base/text.hpp"

namespace kiln {

bool matches_name(const protocol::ToolkitInfo& toolkit, const protocol::LibraryInfo& library,
                  std::string_view name) {
  if (name.empty()) return true;
  if (name.starts_with(build_name_prefix)) {
    return !library.build_id.empty() && name.substr(build_name_prefix.size()) == library.build_id;
  }
  return parse_version(name) == library.version ||
         parse_number<std::uint32_t>(name) == library.version.major ||
         name == to_hex(toolkit.fingerprint);
}

bool matches_name(const protocol::ToolkitInfo& toolkit, std::string_view name) {
  return matches_name(toolkit, toolkit.nvrtc, name) ||
         matches_name(toolkit, toolkit.nvjitlink, name);
}

bool names_one_build(std::string_view name) {
  return name.starts_with(build_name_prefix) || name.size() == 2 * sizeof(Fingerprint);
}

}  // namespace kiln
