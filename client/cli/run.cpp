#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "client/cli/commands.hpp"
#include "client/cli/print.hpp"
#include "client/dropin/common/tally.hpp"
#include "client/dropin/launch/environment.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace kiln::cli {
namespace {

using dropin::Lifetime;

constexpr std::string_view no_library =
    "found no NVRTC or nvJitLink of CUDA 12 or 13; KILN_NVRTC and KILN_NVJITLINK can name them";

struct Arguments {
  Words command;
  bool stats = false;
  bool print_env = false;
};

/// As a shell and a Dockerfile read it, and without quotes where `--env-file` can do without.
std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) || contains(std::string_view{"/._-+:@,="}, c);
  };
  if (std::ranges::all_of(text, is_plain)) return std::string{text};
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + '\'';
}

Result<int> print_env(const Words& command) {
  const auto variables =
      dropin::dropin_variables(command.empty() ? "" : command.front(), Lifetime::lasting);
  if (!variables) return variables.error();
  if (variables->empty()) return Error{ErrorCode::no_toolkit, std::string{no_library}};
  for (const auto& [name, value] : *variables) print_line(concat(name, '=', shell_word(value)));
  return 0;
}

/// Returns only if that fails, with the status that a shell would give.
int become(Words command) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  ::execvp(arguments[0], arguments.data());
  const int status = errno == ENOENT ? 127 : 126;
  print_note(concat("cannot run ", quote(command[0]), ": ", errno_text()));
  return status;
}

/// Runs the command in a child and passes signals on to it. Gives the status of `waitpid`.
int supervise(const Words& command) {
  sigset_t handled;
  sigset_t before;
  ::sigemptyset(&handled);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    ::sigaddset(&handled, number);
  }
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, the status is lost.
  ::sigprocmask(SIG_BLOCK, &handled, &before);
  const pid_t child = ::fork();
  if (child < 0) throw_system_error("fork");
  if (child == 0) {
    std::signal(SIGCHLD, on_child);
    ::sigprocmask(SIG_SETMASK, &before, nullptr);
    ::_exit(become(command));
  }
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t signal{};
    // One from the terminal has reached the child already.
    if (::sigwaitinfo(&handled, &signal) > 0 && signal.si_signo != SIGCHLD &&
        signal.si_code != SI_KERNEL) {
      ::kill(child, signal.si_signo);
    }
  }
  return status;
}

Result<int> run_with_stats(const Words& command) {
  std::string path =
      std::filesystem::absolute(std::filesystem::temp_directory_path()) / "kiln-run-XXXXXX";
  const Descriptor tally{::mkostemp(path.data(), O_CLOEXEC)};
  if (!tally) {
    return Error{ErrorCode::bad_input, concat("cannot make ", quote(path), ": ", errno_text())};
  }
  ::setenv(dropin::tally_variable, path.c_str(), 1);
  const int status = supervise(command);
  ::unlink(path.c_str());
  const auto content = read_all(tally.get(), path, limits::job_bytes);
  print_note(content ? dropin::summarise_tally(*content) : content.error().message);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Result<int> run(const Arguments& arguments) {
  const Words& command = arguments.command;
  if (arguments.print_env && arguments.stats) {
    return usage_error("--print-env runs nothing, so it has no --stats");
  }
  if (arguments.print_env) return print_env(command);
  if (command.empty())
    return usage_error("no command is given, as in: kiln run -- python train.py");

  const auto variables = dropin::dropin_variables(command.front(), Lifetime::one_run);
  if (!variables && variables.error().code == ErrorCode::bad_request) return variables.error();
  if (variables && !variables->empty()) {
    for (const auto& [name, value] : *variables) ::setenv(name.c_str(), value.c_str(), 1);
  } else {
    print_note(
        concat("running without Kiln: ", variables ? no_library : variables.error().message));
  }
  return arguments.stats ? run_with_stats(command) : become(command);
}

}  // namespace

Command run_command() {
  const auto arguments = std::make_shared<Arguments>();
  return {
      .name = "run",
      .summary = "Run an unchanged program whose NVRTC and nvJitLink calls go through Kiln",
      .details = R"(Example:
  kiln run -- python train.py

Whenever the service cannot answer, the program's own library does the work.
The exit status is the program's.

Environment:
  KILN_NVRTC, KILN_NVJITLINK  The program's libraries, if they are not found
  KILN_RUN_DEADLINE_MS        How long a silent or busy service is waited for (3000)
  KILN_SET                    A working set, fetched in one request at the next start
  KILN_TOOLKIT                One of the service's toolkits in place of the program's own)",
      .options =
          {
              {"--stats", "", "End with a line of hits, compiles, fallbacks and time saved",
               &arguments->stats},
              {"--print-env", "", "Print the variables for a container image, and run nothing",
               &arguments->print_env},
          },
      .program = &arguments->command,
      .run = [arguments] { return run(*arguments); },
  };
}

}  // namespace kiln::cli
