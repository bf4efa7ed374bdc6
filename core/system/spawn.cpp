// `posix_spawn` can change the directory only from glibc 2.29, and close all other descriptors only
// from 2.34. So this does what it does: the child of `vfork` shares the parent's memory, and makes
// nothing but system calls.

#include "core/system/spawn.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

#include "core/base/text.hpp"
#include "core/system/child.hpp"

namespace kiln {
namespace {

using Isolation = SpawnOptions::Isolation;

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

bool redirect(const SpawnOptions::Redirection& redirection) {
  const auto& [to, from] = redirection;
  const int mode = O_CLOEXEC | (to == STDIN_FILENO ? O_RDONLY : O_WRONLY);
  const int source = from ? *from : ::open("/dev/null", mode);
  return ::dup2(source, to) == to && ::fcntl(to, F_SETFD, 0) == 0;
}

bool close_on_exec_above(int highest) {
  const int listing = ::open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  alignas(dirent64) std::array<char, 4096> entries{};
  long size = 0;
  while ((size = ::syscall(SYS_getdents64, listing, entries.data(), entries.size())) > 0) {
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      const int descriptor = parse_number<int>(static_cast<const char*>(entry->d_name)).value_or(0);
      if (descriptor > highest) ::fcntl(descriptor, F_SETFD, FD_CLOEXEC);
      at += entry->d_reclen;
    }
  }
  return size == 0;
}

/// None of the parent's handlers may run in the child, once it unblocks signals.
void reset_signals(Isolation isolation) {
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action{};
    ::sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN || isolation == Isolation::session) ::signal(number, SIG_DFL);
  }
}

bool prepare_child(const SpawnOptions& options, sigset_t blocked) {
  reset_signals(options.isolation);
  int highest = STDERR_FILENO;
  for (const auto& redirection : options.redirections) {
    if (!redirect(redirection)) return false;
    highest = std::max(highest, redirection.to);
  }
  if (options.isolation != Isolation::none) {
    const bool is_apart = options.isolation == Isolation::session
                              ? ::setsid() >= 0 && ::chdir("/") == 0
                              : ::setpgid(0, 0) == 0;
    if (!is_apart || !close_on_exec_above(highest)) return false;
    ::sigemptyset(&blocked);
  }
  return ::sigprocmask(SIG_SETMASK, &blocked, nullptr) == 0;
}

}  // namespace

Result<pid_t> spawn_process(SpawnOptions options) {
  const auto arguments = pointers_to(options.arguments);
  const auto variables =
      options.environment ? pointers_to(*options.environment) : std::vector<char*>{};
  const BlockedSignals signals;
  volatile int error = 0;  // The child writes it.

  // NOLINTBEGIN(clang-analyzer-*, bugprone-unsafe-functions): see the top of the file.
  const pid_t pid = ::vfork();
  if (pid == 0) {
    if (prepare_child(options, signals.before())) {
      ::execve(arguments[0], arguments.data(), options.environment ? variables.data() : environ);
    }
    error = errno;
    ::_exit(EXIT_FAILURE);
  }
  // NOLINTEND(clang-analyzer-*, bugprone-unsafe-functions)
  if (pid < 0) error = errno;
  if (error == 0) return pid;
  if (pid > 0) ::waitpid(pid, nullptr, 0);
  return Error{.message = fmt::format("cannot run {}: {}", quote(arguments[0]),
                                      std::generic_category().message(error))};
}

}  // namespace kiln
