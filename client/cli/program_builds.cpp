#include "client/cli/program_builds.hpp"

#include "client/cli/print.hpp"
#include "client/dropin/common/builds.hpp"
#include "client/dropin/launch/program_libraries.hpp"
#include "core/base/text.hpp"
#include "core/system/shared_library.hpp"

namespace kiln::cli {
namespace {

using protocol::LibraryInfo;
using protocol::ToolkitInfo;

Result<LibraryInfo> build_of(const dropin::FoundLibrary& found) {
  const auto library = SharedLibrary::open(found.file);
  if (!library) return library.error();
  LibraryInfo build{.build_id = library->build_id()};
  if (int (*version)(std::uint32_t*, std::uint32_t*) = nullptr;
      library->find(found.kind.version_function, version)) {
    version(&build.version.major, &build.version.minor);
  }
  return build;
}

void report_library(const dropin::FoundLibrary& found, const Connection& connection,
                    std::span<const ToolkitInfo> toolkits) {
  const dropin::Library& kind = found.kind;
  print_field(fmt::format("  {}", kind.title), {found.file});
  const auto build = build_of(found);
  if (!build) {
    print_field("  problem", {build.error().message});
    return;
  }

  const std::string name = dropin::name_of_build(kind, *build);
  const auto has_it = [&](const ToolkitInfo& toolkit) {
    return (toolkit.*kind.part).build_id == build->build_id;
  };
  if (build->build_id.empty()) {
    print_field("  problem", {name + " cannot be told from other builds, so it is never served"});
  } else if (std::ranges::any_of(toolkits, has_it)) {
    print_field("", {name + ", which the service has"});
  } else if (connection.is_private()) {
    print_field("", {name + ", which the private service will load"});
  } else {
    print_field("  problem", {fmt::format("the service lacks {}, and has {}", name,
                                          dropin::names_of_builds(kind, toolkits)),
                              std::string{dropin::advice_on_missing_build}});
  }
}

}  // namespace

void report_program_builds(const std::string& program, const Connection& connection,
                           std::span<const ToolkitInfo> toolkits) {
  print_field("kiln run", {program.empty() ? "python3" : program});
  const auto libraries = dropin::find_program_libraries(program);
  if (!libraries) {
    print_field("  problem", {libraries.error().message});
    return;
  }
  if (libraries->empty()) {
    print_field("", {"no NVRTC or nvJitLink found; KILN_NVRTC and KILN_NVJITLINK can name them"});
  }
  for (const auto& library : *libraries) report_library(library, connection, toolkits);
}

}  // namespace kiln::cli
