#include "core/system/child.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <catch2/generators/catch_generators.hpp>

#include "core/base/files.hpp"
#include "core/system/spawn.hpp"
#include "tests/support/matchers.hpp"

namespace kiln::test {
namespace {

TEST_CASE("A child gets its parent's SIGINT only if that is to be passed on", "[system]") {
  const auto interrupt = GENERATE(Interrupt::pass_on, Interrupt::leave_to_group);
  // The parent takes the lower number first, so SIGUSR1 comes back after any SIGINT.
  const auto signal_parent = [] {
    const BlockedSignals blocked;
    ::kill(::getppid(), SIGINT);
    ::kill(::getppid(), SIGUSR1);
    sigset_t all;
    ::sigfillset(&all);
    const int first = ::sigwaitinfo(&all, nullptr);
    if (first != SIGUSR1) ::sigwaitinfo(&all, nullptr);
    return first;
  };
  const int first_signal = WEXITSTATUS(run_child_and_wait(signal_parent, interrupt).status);
  CHECK(first_signal == (interrupt == Interrupt::pass_on ? SIGINT : SIGUSR1));
}

TEST_CASE("An isolated program has no descriptor, directory or session of its parent", "[system]") {
  const Descriptor inheritable{::fcntl(STDERR_FILENO, F_DUPFD, 77)};
  const Descriptor output = memory_file();
  const pid_t child =
      spawn_process({.arguments = {"/bin/sh", "-c",
                                   "pwd; test -e /proc/$$/fd/77 || echo closed; "
                                   "test $(cut -d' ' -f6 /proc/$$/stat) = $$ && echo leader"},
                     .redirections = {{STDOUT_FILENO, output.get()}},
                     .isolation = SpawnOptions::Isolation::session})
          .value();
  ::waitpid(child, nullptr, 0);
  CHECK(inheritable.get() == 77);
  CHECK(MappedFile{output}.bytes() == "/\nclosed\nleader\n");
  CHECK(spawn_process({.arguments = {"/absent"}}).error().message ==
        "cannot run \"/absent\": No such file or directory");
}

}  // namespace
}  // namespace kiln::test
