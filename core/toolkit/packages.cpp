#include "core/toolkit/packages.hpp"

#include "core/base/text.hpp"
#include "core/toolkit/installs.hpp"

namespace kiln {
namespace {

namespace fs = std::filesystem;

enum class Installer : std::uint8_t { pip, conda, system };

Installer installer_of(const fs::path& library) {
  fs::path root = library_root(library);
  if (root.parent_path().filename() == "nvidia") return Installer::pip;
  if (root.parent_path().filename() == "targets") root = root.parent_path().parent_path();
  std::error_code unreadable;
  return fs::exists(root / "conda-meta", unreadable) ? Installer::conda : Installer::system;
}

std::string how_to_add(const ToolkitPart& part, Installer installer, Version version) {
  const Version first =
      std::max(part.first_release, installer == Installer::pip ? part.first_wheel : Version{});
  if (version < first) return fmt::format("upgrade the toolkit to {} or later", to_string(first));
  if (installer == Installer::pip) {
    return fmt::format("run `pip install '{}=={}.*'`", wheel_of(part, version.major),
                       to_string(version));
  }
  if (installer == Installer::conda) {
    return fmt::format("run `conda install {}={}`", part.conda, to_string(version));
  }
  return fmt::format("install NVIDIA's package {}-{}-{}", part.system, version.major,
                     version.minor);
}

}  // namespace

std::string missing_part(const ToolkitPart& part, const fs::path& library, Version version) {
  return fmt::format("{} is missing, so {}; {}", part.name, part.loss,
                     how_to_add(part, installer_of(library), version));
}

std::string_view wheel_of(const ToolkitPart& part, std::uint32_t major) {
  return major == 12 ? part.wheel_12 : part.wheel_13;
}

const ToolkitPart* part_with_header(std::string_view header) {
  const auto starts_with_any = [&](std::string_view prefixes) {
    return std::ranges::any_of(split(prefixes, ' '),
                               [&](std::string_view prefix) { return header.starts_with(prefix); });
  };
  if (starts_with_any("crt/")) return &parts::crt;
  if (starts_with_any("cub/ cuda/ nv/ thrust/")) return &parts::cccl;
  if (starts_with_any("cuda.h cuda_ cuComplex.h cooperative_groups device_ math_constants.h mma.h "
                      "vector_")) {
    return &parts::headers;
  }
  return nullptr;
}

std::string problem_with(std::string_view name, std::span<const std::string> problems) {
  for (const std::string& problem : problems) {
    if (lower_case(problem).find(lower_case(name)) != std::string::npos) return problem;
  }
  return {};
}

}  // namespace kiln
