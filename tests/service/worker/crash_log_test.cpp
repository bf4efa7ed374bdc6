#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <csignal>

#include "linker/stderr_capture.hpp"
#include "service/worker/sandbox.hpp"

namespace kiln::test {
namespace {

TEST_CASE("What the linker prints before it crashes in the sandbox is kept", "[sandbox]") {
  // The fork server gives each job such a file, and reads it when the job has died.
  const Descriptor output{::memfd_create("output", 0)};
  const pid_t job = ::fork();
  if (job == 0) {
    ::dup2(output.get(), STDERR_FILENO);
    worker::enter_sandbox();
    const StderrCapture during_link;
    write_all(STDERR_FILENO, "LLVM ERROR: out of registers");
    ::raise(SIGKILL);
    ::_exit(EXIT_FAILURE);
  }
  int status = 0;
  ::waitpid(job, &status, 0);

  CHECK(WIFSIGNALED(status));
  CHECK(MappedFile{output}.bytes() == "LLVM ERROR: out of registers");
}

}  // namespace
}  // namespace kiln::test
