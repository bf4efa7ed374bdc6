#include "client/cli/commands/commands.hpp"

#include "core/base/text.hpp"
#include "core/base/version.hpp"

namespace kiln::cli {

std::unique_ptr<Command> make_kiln_command() {
  auto kiln = std::make_unique<Command>(
      "kiln", "Compile and link CUDA kernels through a caching service.", R"(Examples:
  kiln compile saxpy.cu -arch=sm_90 -o saxpy.cubin
  kiln nvcc [--stats] -c main.cu -arch=sm_90    (or: kiln /path/to/nvcc ...)

Environment:
  KILN_SERVER    unix:PATH, http://HOST:PORT or https://HOST:PORT. Without it, a
                 private service is started, which leaves when it is idle.
  KILN_HOME      Where the private service keeps its files (~/.cache/kiln)
  KILN_LOCAL_DIR Where it keeps its socket, on a local disk (/var/tmp)
  KILN_TOKEN     The token, for a service that asks for one
  KILN_FALLBACK  "local": use the private service while KILN_SERVER is down
  KILN_ARCH      The target without -arch, in place of this machine's GPU
  KILN_TOOLKIT   The toolkit without --toolkit
  KILN_NVCC      The real nvcc, in place of the first on PATH
  KILN_SET       The working set that results join, and are prefetched from
  KILN_RECACHE   1: compile and link again, and replace what was stored

Exit status:
  0 done, 1 the input is at fault, 2 usage,
  3 the service is unreachable, busy or refuses the caller)");
  kiln->set_version_flag("--version", fmt::format("kiln {}", kiln_version()), "Print the version");
  for (const auto add :
       {add_compile, add_link, add_get, add_inspect, add_explain, add_nvcc, add_run, add_set,
        add_clear, add_stats, add_doctor, add_stop, add_completion}) {
    add(*kiln);
  }
  return kiln;
}

}  // namespace kiln::cli
