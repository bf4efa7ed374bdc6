#include "client/cli/commands.hpp"

namespace kiln::cli {

Command root_command() {
  return {
      .name = "kiln",
      .summary = "Compile and link CUDA kernels through a caching service.",
      .details = R"(Example:
  kiln compile saxpy.cu -arch=sm_90 -o saxpy.cubin

Environment:
  KILN_SERVER    unix:PATH, http://HOST:PORT or https://HOST:PORT. Without it, a
                 private service is started, which leaves when it is idle.
  KILN_HOME      Where the private service keeps its files (~/.cache/kiln)
  KILN_LOCAL_DIR Where it keeps its socket, on a local disk (/var/tmp)
  KILN_TOKEN     The token, for a service that asks for one
  KILN_FALLBACK  "local": use the private service while KILN_SERVER is down
  KILN_ARCH      The target without -arch, in place of this machine's GPU
  KILN_TOOLKIT   The toolkit without --toolkit
  KILN_SET       The working set that results join, and are prefetched from
  KILN_RECACHE   1: compile and link again, and replace what was stored

Exit status:
  0 done, 1 the input is at fault, 2 usage,
  3 the service is unreachable, busy or refuses the caller)",
      .subcommands =
          {
              compile_command(),
              link_command(),
              get_command(),
              inspect_command(),
              explain_command(),
              run_command(),
              set_command(),
              clear_command(),
              stats_command(),
              doctor_command(),
              stop_command(),
              completion_command(),
          },
  };
}

}  // namespace kiln::cli
