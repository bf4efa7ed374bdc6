#include "core/system/spawn.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "core/base/text.hpp"

namespace kiln {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

}  // namespace

Result<pid_t> spawn_process(SpawnOptions options) {
  using enum SpawnOptions::Isolation;
  const auto arguments = pointers_to(options.arguments);
  const auto variables =
      options.environment ? pointers_to(*options.environment) : std::vector<char*>{};

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  int highest = STDERR_FILENO;
  for (const auto& [to, from] : options.redirections) {
    highest = std::max(highest, to);
    if (from) {
      ::posix_spawn_file_actions_adddup2(&actions, *from, to);
    } else {
      const int mode = to == STDIN_FILENO ? O_RDONLY : O_WRONLY;
      ::posix_spawn_file_actions_addopen(&actions, to, "/dev/null", mode, 0);
    }
  }
  if (options.isolation != none) ::posix_spawn_file_actions_addclosefrom_np(&actions, highest + 1);

  posix_spawnattr_t attributes;  // The signal mask in it starts empty.
  ::posix_spawnattr_init(&attributes);
  if (options.isolation == process_group) {
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  } else if (options.isolation == session) {
    ::posix_spawn_file_actions_addchdir_np(&actions, "/");
    sigset_t all;
    ::sigfillset(&all);
    ::posix_spawnattr_setsigdefault(&attributes, &all);
    ::posix_spawnattr_setflags(&attributes,
                               POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }

  pid_t pid = 0;
  const int error = ::posix_spawnp(&pid, arguments[0], &actions, &attributes, arguments.data(),
                                   options.environment ? variables.data() : environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return pid;
  return Error{.message = fmt::format("cannot run {}: {}", quote(arguments[0]),
                                      std::generic_category().message(error))};
}

}  // namespace kiln
