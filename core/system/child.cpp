#include "core/system/child.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include "core/base/files.hpp"

namespace kiln {

BlockedSignals::BlockedSignals() {
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_BLOCK, &all, &before_);
}

BlockedSignals::~BlockedSignals() {
  ::sigprocmask(SIG_SETMASK, &before_, nullptr);
}

ChildEnding run_child_and_wait(const std::function<int()>& body, Interrupt interrupt) {
  sigset_t handled;
  sigset_t before;
  ::sigemptyset(&handled);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    ::sigaddset(&handled, number);
  }
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);  // An ignored SIGCHLD loses the status.
  ::sigprocmask(SIG_BLOCK, &handled, &before);
  const pid_t child = ::fork();
  if (child < 0) throw_system_error("fork");
  const auto restore_signals = [&] {
    std::signal(SIGCHLD, on_child);
    ::sigprocmask(SIG_SETMASK, &before, nullptr);
  };
  if (child == 0) {
    restore_signals();
    ::_exit(body());
  }
  ChildEnding ending;
  while (::waitpid(child, &ending.status, WNOHANG) == 0) {
    siginfo_t signal{};
    if (::sigwaitinfo(&handled, &signal) <= 0 || signal.si_signo == SIGCHLD) continue;
    ending.interruption = signal.si_signo;
    if (signal.si_signo == SIGINT && interrupt == Interrupt::leave_to_group) continue;
    // A signal from the terminal (SI_KERNEL) has reached the child already.
    if (signal.si_code != SI_KERNEL) ::kill(child, signal.si_signo);
  }
  restore_signals();
  return ending;
}

}  // namespace kiln
