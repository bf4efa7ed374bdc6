#include "client/cli/surprises.hpp"

#include <filesystem>

#include "core/text.hpp"

namespace kiln::cli {
namespace {

std::optional<std::string> about_suffix(const Artifact& artifact, const Output& output) {
  if (!output.emit.empty() || !output.embed.empty()) return std::nullopt;
  const std::string suffix = std::filesystem::path{output.path}.extension();
  const auto named = parse_kind(suffix.substr(suffix.empty() ? 0 : 1));
  constexpr std::array choices{Kind::cubin, Kind::ptx, Kind::ltoir, Kind::fatbin};
  if (!named || *named == artifact.kind || !contains(choices, *named)) return std::nullopt;
  return concat(quote(output.path), " holds ", name_of(artifact.kind), ", not ", name_of(*named),
                "; --emit ", name_of(*named), " chooses that");
}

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

Words surprises_in(const Artifact& artifact, const Output& output) {
  Words warnings;
  if (auto suffix = about_suffix(artifact, output)) warnings.push_back(*std::move(suffix));
  if (artifact.kernels.empty() && is_finished(artifact)) {
    warnings.push_back(concat(output.path.empty() ? "the result" : quote(output.path),
                              " has no kernel; a template needs --name, as in "
                              "--name 'scale<float>', and code for a later link -rdc=true"));
  }
  return warnings;
}

}  // namespace kiln::cli
