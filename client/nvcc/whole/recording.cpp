#include "client/nvcc/whole/recording.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "client/transport/wait_notice.hpp"
#include "core/system/child.hpp"

namespace kiln::nvcc {

int Recording::run(const Program& nvcc) {
  const auto started = std::chrono::steady_clock::now();
  const auto become_nvcc = [&] {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // The one signal that cannot be passed on.
    standard_output_.redirect();
    standard_error_.redirect();
    trace_.put_into_environment(command_.command_line());
    tell_user(nvcc.exec().message);
    return EXIT_FAILURE;
  };
  const int status = run_child_and_wait(become_nvcc, Interrupt::leave_to_group).status;
  if (WIFSIGNALED(status)) std::raise(WTERMSIG(status));
  took_ = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::steady_clock::now() - started);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Result<protocol::CommandResult> Recording::result(std::set<std::string> facts) {
  const protocol::CommandOutput messages{.standard_output = standard_output_.finish(),
                                         .standard_error = standard_error_.finish()};
  auto made = command_.result_of(trace_, messages, std::move(facts));
  if (made) made->milliseconds = static_cast<std::uint32_t>(took_.count());
  return made;
}

}  // namespace kiln::nvcc
