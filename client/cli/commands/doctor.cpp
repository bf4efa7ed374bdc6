#include <fmt/ranges.h>

#include "client/cli/commands/commands.hpp"
#include "client/cli/print.hpp"
#include "client/cli/service_calls.hpp"
#include "client/dropin/common/builds.hpp"
#include "client/dropin/launch/program_libraries.hpp"
#include "client/gpu/device.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/system/shared_library.hpp"

namespace kiln::cli {
namespace {

using protocol::LibraryInfo;
using protocol::ToolkitInfo;

std::vector<NamedGpu> report_gpus() {
  const auto gpus = all_gpus();
  if (!gpus) {
    print_field("gpu", {"none, so compiles need -arch or KILN_ARCH", gpus.error().message});
    return {};
  }
  print_field("driver", {"for CUDA " + to_string(gpus->front().gpu.driver)});
  for (std::size_t ordinal = 0; const auto& [name, gpu] : *gpus) {
    print_field(fmt::format("gpu {}", ordinal++),
                {fmt::format("{}, {}", name, to_string(gpu.arch))});
  }
  return *gpus;
}

Words problems_of(const ToolkitInfo& toolkit, const std::vector<NamedGpu>& gpus) {
  Words problems = toolkit.problems;
  if (gpus.empty()) return problems;
  if (const Version driver = gpus.front().gpu.driver; toolkit.version.major > driver.major) {
    problems.push_back(
        fmt::format("this machine's driver, for CUDA {}, cannot load its code; update the driver, "
                    "or use a toolkit of CUDA {}",
                    to_string(driver), driver.major));
  }
  for (const auto& [name, gpu] : gpus) {
    const std::string problem =
        fmt::format("it cannot compile for this machine's {}; use a toolkit that has that target",
                    to_string(gpu.arch));
    if (!contains(toolkit.architectures, gpu.arch.number) && !contains(problems, problem)) {
      problems.push_back(problem);
    }
  }
  return problems;
}

void report_toolkit(const ToolkitInfo& toolkit, const std::vector<NamedGpu>& gpus) {
  const auto version = [](const LibraryInfo& library) {
    return library.version ? to_string(library.version) : "missing";
  };

  print_field("toolkit " + to_string(toolkit.version), {toolkit.directory});
  print_field("  libraries",
              {fmt::format("NVRTC {}, nvJitLink {}, nvFatbin {}", version(toolkit.nvrtc),
                           version(toolkit.nvjitlink), version(toolkit.nvfatbin))});
  print_field("  targets", {fmt::to_string(fmt::join(toolkit.architectures, " "))});
  if (toolkit.sandbox_gaps.empty()) print_field("  sandbox", {"Landlock and seccomp"});
  print_field("  sandbox gap", toolkit.sandbox_gaps);
  print_field("  problem", problems_of(toolkit, gpus));
}

Result<LibraryInfo> build_of(const dropin::FoundLibrary& found) {
  const auto library = KILN_TRY(SharedLibrary::open(found.file));
  const auto look_up = [&](const char* name) { return library.address_of(name); };
  return LibraryInfo{library_version(found.kind, look_up), library.build_id()};
}

void report_library(const dropin::FoundLibrary& found, const Connection& connection,
                    std::span<const ToolkitInfo> toolkits) {
  const LibraryKind& kind = found.kind;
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

/// Prints the NVRTC and the nvJitLink that `program` is likely to load, and whether the service
/// can serve those builds under `kiln run`. An empty name stands for `python3`.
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

Result<int> doctor(const Words& program) {
  print_field("kiln", {std::string{kiln_version()}});
  const auto gpus = report_gpus();

  Connection connection{without_fallback()};
  print_field("service", {connection.address() + (connection.is_private() ? " (private)" : "")});
  // Starting a service can take a while, and its errors belong after these lines.
  KILN_TRY(flush_output());
  const auto stats =
      KILN_TRY(ServiceStats::fetch(connection, ServiceStats::IfAbsent::start_private_service));
  print_field("  kilnd", {fmt::format("{}, with {} workers", stats.text("/version"),
                                      stats.number("/workers"))});

  const auto toolkits = KILN_TRY(fetch_toolkits(connection));
  for (const ToolkitInfo& toolkit : toolkits) report_toolkit(toolkit, gpus);
  report_program_builds(program.empty() ? "" : program.front(), connection, toolkits);
  return 0;
}

}  // namespace

void add_doctor(Command& kiln) {
  Command& command = kiln.add_command(
      "doctor", "Check the driver, the GPUs, the service and its toolkits",
      R"(It also compares the service's builds of NVRTC and nvJitLink with those of a program
for kiln run: python3, or another as in
  kiln doctor -- ./my-program

The status is 0 if the service answers. Compiling needs no GPU.)");
  command.program = &command.set_handler(doctor);
}

}  // namespace kiln::cli
