#include "client/cli/commands/commands.hpp"
#include "client/cli/launch.hpp"
#include "client/cli/print.hpp"
#include "client/dropin/launch/environment.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/system/environment.hpp"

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
  const auto exec = [&] { return exec_program(command); };
  return arguments.stats ? run_with_stats(exec, Launched::program) : exec();
}

}  // namespace

void add_run(Command& kiln) {
  Command& command = kiln.add_command(
      "run", "Run an unchanged program whose NVRTC, nvJitLink and nvcc go through Kiln", R"(Example:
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
