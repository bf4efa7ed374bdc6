#include "client/cli/commands/commands.hpp"
#include "client/cli/compile_list.hpp"
#include "client/cli/print.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"

namespace kiln::cli {
namespace {

struct Arguments {
  CompileArguments common;  ///< With a list, what all its lines share.
  std::string list;

  std::string jobs = "32";
};

Result<int> compile(const Arguments& arguments) {
  const auto jobs = parse_number<unsigned>(arguments.jobs);
  if (!jobs || *jobs == 0 || *jobs > 1024) {
    return usage_error(
        fmt::format("--jobs takes a number from 1 to 1024, not {}", quote(arguments.jobs)));
  }

  if (!arguments.list.empty()) return compile_list(arguments.list, arguments.common, *jobs);

  const Client client;
  const auto artifact = KILN_TRY(arguments.common.run(client));
  arguments.common.output.print(client, artifact);
  return 0;
}

}  // namespace

void add_compile(Command& kiln) {
  Command& command = kiln.add_command(
      "compile", "Compile CUDA C++, and print the result's handle",
      R"(Every other option is NVRTC's: -arch=sm_90 -I dir -DX=1 -std=c++20 -Xptxas -v ...
Without -arch, the target is KILN_ARCH or this machine's GPU.
For a fatbin, -arch=all and -arch=all-major name the toolkit's targets, as with nvcc.

Examples:
  kiln compile scale.cu -arch=sm_90 --name 'scale<float>' -o scale.cubin
  kiln compile main.cu lib.cu -arch=sm_90 -dlto -o linked.cubin
  kiln compile scale.cu --emit fatbin -arch=sm_80 -arch=sm_90 -arch=compute_90
  kiln compile --list kernels.txt -arch=sm_90 -Iinclude)");
  auto& arguments = command.set_handler(compile);
  arguments.common.add_options(command);

  command.add_value("--list", "FILE", arguments.list,
                    "Build many: each line has one compile's sources and own options");
  command.add_value("--jobs", "N", arguments.jobs,
                    "How many lines of the list are under way at once (32)");
}

}  // namespace kiln::cli
