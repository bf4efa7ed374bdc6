#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "client/cli/commands.hpp"
#include "client/cli/print.hpp"
#include "client/dropin/common/places.hpp"
#include "client/dropin/common/tally.hpp"
#include "client/dropin/launch/environment.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/system/home.hpp"

namespace kiln::cli {
namespace {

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

Result<int> print_env() {
  const auto variables = dropin::dropin_variables();
  if (!variables) return variables.error();
  for (const auto& [name, value] : *variables)
    print_line(fmt::format("{}={}", name, shell_word(value)));
  return 0;
}

/// Returns only if that fails, with the status that a shell would give.
int become(Words command) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  ::execvp(arguments[0], arguments.data());
  const int status = errno == ENOENT ? 127 : 126;
  print_note(fmt::format("cannot run {}: {}", quote(command[0]), errno_text()));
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

/// A new file in the first of several directories that has room for one.
Result<std::pair<std::string, Descriptor>> make_tally() {
  Words directories{dropin::variable("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm",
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
  const auto made = make_tally();
  if (!made) {
    print_note("running without --stats: " + made.error().message);
    return become(command);
  }
  const auto& [path, tally] = *made;
  ::setenv(dropin::tally_variable, path.c_str(), 1);
  const int status = supervise(command);
  ::unlink(path.c_str());
  const auto content = read_all(tally.get(), path, limits::job_bytes);
  if (const std::string why = content ? dropin::explain_tally(*content) : ""; !why.empty()) {
    print_note("nothing was served: " + why);
  }
  print_note(content ? dropin::summarise_tally(*content) : content.error().message);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Result<int> run(const Arguments& arguments) {
  const Words& command = arguments.command;
  if (arguments.print_env && arguments.stats) {
    return usage_error("--print-env runs nothing, so it has no --stats");
  }
  if (arguments.print_env) return print_env();
  if (command.empty())
    return usage_error("no command is given, as in: kiln run -- python train.py");

  const auto variables = dropin::dropin_variables();
  if (!variables) {
    print_note("running without Kiln: " + variables.error().message);
    return become(command);
  }
  for (const auto& [name, value] : *variables) ::setenv(name.c_str(), value.c_str(), 1);
  // A program under AddressSanitizer otherwise refuses to start behind any preloaded library.
  const std::string asan = "verify_asan_link_order=0:" + dropin::variable("ASAN_OPTIONS");
  ::setenv("ASAN_OPTIONS", asan.c_str(), 1);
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
  KILN_FALLBACK               local: the private service serves a build that KILN_SERVER lacks
  KILN_RUN_DEADLINE_MS        How long a silent or busy service is waited for (3000)
  KILN_SET                    A working set, fetched in one request at the next start
  KILN_TOOLKIT                One of the service's toolkits in place of the program's own)",
      .options =
          {
              {"--stats", "",
               "End with counts of hits and fallbacks, and why if nothing was served",
               &arguments->stats},
              {"--print-env", "", "Print the variables for a container image, and run nothing",
               &arguments->print_env},
          },
      .program = &arguments->command,
      .run = [arguments] { return run(*arguments); },
  };
}

}  // namespace kiln::cli
