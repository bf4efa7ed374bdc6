#include "client/cli/surprises.hpp"

#include <filesystem>

#include "core/base/text.hpp"

namespace kiln::cli {
namespace {

/// Code for a later link may well have only functions.
bool is_finished(const Artifact& artifact) {
  const auto makes_a_part = [](std::string_view option) {
    return option == "--relocatable-device-code=true" || option == "--dlink-time-opt" ||
           option == "-r";
  };
  return contains(std::array{Kind::cubin, Kind::ptx, Kind::fatbin}, artifact.kind) &&
         std::ranges::none_of(artifact.options, makes_a_part);
}

}  // namespace

std::optional<std::string> misleading_suffix(const std::string& path, Kind kind) {
  const std::string suffix = std::filesystem::path{path}.extension();
  const auto named = parse_kind(suffix.substr(suffix.empty() ? 0 : 1));
  constexpr std::array choices{Kind::cubin, Kind::ptx, Kind::ltoir, Kind::fatbin};
  if (!named || *named == kind || !contains(choices, *named)) return std::nullopt;
  return fmt::format("{} holds {}, not {}; compile or link with --emit {} for that", quote(path),
                     name_of(kind), name_of(*named), name_of(*named));
}

Words surprises_in(const Artifact& artifact, const Output& output) {
  Words warnings;
  const auto suffix = misleading_suffix(output.path, artifact.kind);
  if (suffix && output.emit.empty() && output.embed.empty()) warnings.push_back(*suffix);
  if (artifact.kernels.empty() && is_finished(artifact)) {
    warnings.push_back(
        fmt::format("{} has no kernel; a template needs --name, as in --name 'scale<float>', and "
                    "code for a later link -rdc=true",
                    output.path.empty() ? "the result" : quote(output.path)));
  }
  return warnings;
}

}  // namespace kiln::cli
