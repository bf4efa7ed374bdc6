#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "client/cli/commands/commands.hpp"
#include "client/cli/print.hpp"
#include "client/dropin/common/event_log.hpp"
#include "client/dropin/launch/environment.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/system/environment.hpp"
#include "core/system/home.hpp"

namespace kiln::cli {
namespace {

struct Arguments {
  Words command;
  bool stats = false;
  bool print_env = false;
};

/// Quotes `text` for a shell or a Dockerfile, but only if it must: `--env-file` keeps the quotes.
std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) || contains(std::string_view{"/._-+:@,="}, c);
  };
  if (std::ranges::all_of(text, is_plain)) return std::string{text};
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + '\'';
}

Result<int> print_env() {
  const auto variables = KILN_TRY(dropin::dropin_variables());
  for (const auto& [name, value] : variables) {
    print_line(fmt::format("{}={}", name, shell_word(value)));
  }
  return 0;
}

/// Replaces this process with `command`. If that fails, gives the status that a shell would.
int exec_program(Words command) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  ::execvp(arguments[0], arguments.data());
  const int status = errno == ENOENT ? 127 : 126;
  print_note(fmt::format("cannot run {}: {}", quote(command[0]), errno_text()));
  return status;
}

/// Runs the command in a child and passes signals on to it. Gives the status of `waitpid`.
int run_and_wait(const Words& command) {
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
  if (child == 0) {
    std::signal(SIGCHLD, on_child);
    ::sigprocmask(SIG_SETMASK, &before, nullptr);
    ::_exit(exec_program(command));
  }
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t signal{};
    // A signal from the terminal (SI_KERNEL) has reached the child already.
    if (::sigwaitinfo(&handled, &signal) > 0 && signal.si_signo != SIGCHLD &&
        signal.si_code != SI_KERNEL) {
      ::kill(child, signal.si_signo);
    }
  }
  return status;
}

/// Makes the file in which the drop-ins count their calls, in the first directory that has room.
Result<std::pair<std::string, Descriptor>> make_event_log() {
  Words directories{environment_variable("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm",
                    Home::default_directory()};
  std::erase(directories, "");
  for (const std::string& directory : directories) {
    std::string path = std::filesystem::absolute(directory) / "kiln-run-XXXXXX";
    Descriptor file{::mkostemp(path.data(), O_CLOEXEC)};
    if (!file) continue;
    if (write_all(file.get(), "\n")) return std::pair{path, std::move(file)};
    ::unlink(path.c_str());
  }
  return Error{ErrorCode::bad_input,
               "no file can be written in " + printable(join(directories, ", "))};
}

Result<int> run_with_stats(const Words& command) {
  const auto made = make_event_log();
  if (!made) {
    print_note("running without --stats: " + made.error().message);
    return exec_program(command);
  }
  const auto& [path, event_log] = *made;
  ::setenv(dropin::event_log_variable, path.c_str(), 1);
  const int status = run_and_wait(command);
  ::unlink(path.c_str());
  const auto content = read_all(event_log.get(), path, limits::job_bytes);
  if (const std::string why = content ? dropin::why_nothing_was_served(*content) : "";
      !why.empty()) {
    print_note("nothing was served: " + why);
  }
  print_note(content ? dropin::summarise_events(*content) : content.error().message);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Result<int> run(const Arguments& arguments) {
  const Words& command = arguments.command;
  if (arguments.print_env && arguments.stats) {
    return usage_error("--print-env runs nothing, so it has no --stats");
  }
  if (arguments.print_env) return print_env();
  if (command.empty()) {
    return usage_error("no command is given, as in: kiln run -- python train.py");
  }

  const auto variables = dropin::dropin_variables();
  if (!variables) {
    print_note("running without Kiln: " + variables.error().message);
    return exec_program(command);
  }
  for (const auto& [name, value] : *variables) ::setenv(name.c_str(), value.c_str(), 1);
  // A program under AddressSanitizer otherwise refuses to start behind any preloaded library.
  const std::string asan = "verify_asan_link_order=0:" + environment_variable("ASAN_OPTIONS");
  ::setenv("ASAN_OPTIONS", asan.c_str(), 1);
  return arguments.stats ? run_with_stats(command) : exec_program(command);
}

}  // namespace

void add_run(Command& kiln) {
  Command& command = kiln.add_command(
      "run", "Run an unchanged program whose NVRTC and nvJitLink calls go through Kiln", R"(Example:
  kiln run -- python train.py

Whenever the service cannot answer, the program's own library does the work.
The exit status is the program's.

Environment:
  KILN_FALLBACK               local: the private service serves a build that KILN_SERVER lacks
  KILN_RUN_DEADLINE_MS        How long a silent or busy service is waited for (3000)
  KILN_SET                    A working set, fetched in one request at the next start
  KILN_TOOLKIT                One of the service's toolkits in place of the program's own)");
  auto& arguments = command.set_handler(run);
  command.add_flag("--stats", arguments.stats,
                   "End with counts of hits and fallbacks, and why if nothing was served");
  command.add_flag("--print-env", arguments.print_env,
                   "Print the variables for a container image, and run nothing");
  command.program = &arguments.command;
}

}  // namespace kiln::cli
