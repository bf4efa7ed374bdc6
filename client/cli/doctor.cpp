#include "client/cli/commands.hpp"
#include "client/cli/print.hpp"
#include "client/cli/program_builds.hpp"
#include "client/cli/service_stats.hpp"
#include "client/gpu/device.hpp"
#include "core/base/codec.hpp"
#include "core/base/text.hpp"

namespace kiln::cli {
namespace {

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
        fmt::format("this machine's driver, for CUDA {}, cannot load its code", to_string(driver)));
  }
  for (const auto& [name, gpu] : gpus) {
    const std::string problem = "it cannot compile for this machine's " + to_string(gpu.arch);
    if (!contains(toolkit.architectures, gpu.arch.number) && !contains(problems, problem)) {
      problems.push_back(problem);
    }
  }
  return problems;
}

void report_toolkit(const ToolkitInfo& toolkit, const std::vector<NamedGpu>& gpus) {
  const auto version = [](const protocol::LibraryInfo& library) {
    return library.version ? to_string(library.version) : "missing";
  };
  Words targets;
  for (const std::uint32_t number : toolkit.architectures)
    targets.push_back(std::to_string(number));

  print_field("toolkit " + to_string(toolkit.version), {toolkit.directory});
  print_field("  libraries",
              {fmt::format("NVRTC {}, nvJitLink {}, nvFatbin {}", version(toolkit.nvrtc),
                           version(toolkit.nvjitlink), version(toolkit.nvfatbin))});
  print_field("  targets", {join(targets, " ")});
  if (toolkit.sandbox_gaps.empty()) print_field("  sandbox", {"Landlock and seccomp"});
  print_field("  sandbox gap", toolkit.sandbox_gaps);
  print_field("  problem", problems_of(toolkit, gpus));
}

Result<int> doctor(const Words& command) {
  print_field("kiln", {std::string{kiln_version()}});
  const auto gpus = report_gpus();

  Connection connection{without_fallback()};
  print_field("service", {fmt::format("{}{}", connection.address(),
                                      connection.is_private() ? " (private)" : "")});
  // Starting a service can take a while, and its errors belong after these lines.
  if (auto flushed = flush_output(); !flushed) return flushed.error();
  const auto stats = ServiceStats::fetch(connection, ServiceStats::IfAbsent::start_private_service);
  if (!stats) return stats.error();
  print_field("  kilnd", {fmt::format("{}, with {} workers", stats->text("/version"),
                                      stats->number("/workers"))});

  const auto reply = connection.call({.target = "/v1/toolkits"});
  if (!reply) return reply.error();
  const auto toolkits = decode<std::vector<ToolkitInfo>>(*reply);
  if (!toolkits) return Error{ErrorCode::unreachable, "the service's list of toolkits is damaged"};
  for (const ToolkitInfo& toolkit : *toolkits) report_toolkit(toolkit, gpus);
  report_program_builds(command.empty() ? "" : command.front(), connection, *toolkits);
  return 0;
}

}  // namespace

Command doctor_command() {
  const auto command = std::make_shared<Words>();
  return {
      .name = "doctor",
      .summary = "Check the driver, the GPUs, the service and its toolkits",
      .details =
          R"(It also compares the service's builds of NVRTC and nvJitLink with those of a program
for kiln run: python3, or another as in
  kiln doctor -- ./my-program

The status is 0 if the service answers. Compiling needs no GPU.)",
      .program = command.get(),
      .run = [command] { return doctor(*command); },
  };
}

}  // namespace kiln::cli
