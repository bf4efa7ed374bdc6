#include <memory>

#include "client/cli/commands.hpp"
#include "client/cli/compile_list.hpp"
#include "core/base/text.hpp"

namespace kiln::cli {
namespace {

struct Arguments {
  CompileJob job;
  std::string list;
  std::string jobs = "32";
};

Result<int> compile(const Arguments& arguments) {
  const auto jobs = parse_number<unsigned>(arguments.jobs);
  if (!jobs || *jobs == 0 || *jobs > 1024) {
    return usage_error(
        fmt::format("--jobs takes a number from 1 to 1024, not {}", quote(arguments.jobs)));
  }
  if (!arguments.list.empty()) return compile_list(arguments.list, arguments.job, *jobs);

  const auto artifact = arguments.job.run(Client{});
  if (!artifact) return artifact.error();
  arguments.job.output.print(*artifact);
  return 0;
}

}  // namespace

Command compile_command() {
  const auto arguments = std::make_shared<Arguments>();
  Command command{
      .name = "compile",
      .summary = "Compile CUDA C++, and print the result's handle",
      .details =
          R"(Every other option is NVRTC's: -arch=sm_90 -I dir -DX=1 -std=c++20 -Xptxas -v ...
Without -arch, the target is KILN_ARCH or this machine's GPU.
For a fatbin, -arch=all and -arch=all-major name the toolkit's targets, as with nvcc.

Examples:
  kiln compile scale.cu -arch=sm_90 --name 'scale<float>' -o scale.cubin
  kiln compile main.cu lib.cu -arch=sm_90 -dlto -o linked.cubin
  kiln compile scale.cu --emit fatbin -arch=sm_80 -arch=sm_90 -arch=compute_90
  kiln compile --list kernels.txt -arch=sm_90 -Iinclude)",
      .run = [arguments] { return compile(*arguments); },
  };
  arguments->job.declare(command);
  command.options.push_back({"--list", "FILE",
                             "Build many: each line has one compile's sources and own options",
                             &arguments->list});
  command.options.push_back(
      {"--jobs", "N", "How many lines of the list are under way at once (32)", &arguments->jobs});
  return command;
}

}  // namespace kiln::cli
