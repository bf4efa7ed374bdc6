#include "client/cli/commands/commands.hpp"
#include "client/cli/launch.hpp"
#include "client/cli/print.hpp"
#include "client/dropin/launch/environment.hpp"
#include "client/dropin/preload/nvcc_handover.hpp"
#include "client/nvcc/driver.hpp"
#include "client/nvcc/stand_in.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/source/paths.hpp"

namespace kiln::cli {
namespace {

struct Arguments {
  Words words;
  bool stats = false;
};

Result<int> run_nvcc(const Arguments& arguments) {
  const std::string file = KILN_TRY(nvcc::find_nvcc());
  const nvcc::Program program{file, file, arguments.words};
  if (!arguments.stats) return nvcc::run_nvcc(program);
  const auto run = [&] {
    const auto status = nvcc::run_nvcc(program);
    return status ? *status : print_error(status.error(), false);
  };
  return run_with_stats(run, Launched::nvcc);
}

/// As CMake calls a launcher: with the compiler's path, and then its arguments.
Result<int> launch_compiler(const Words& words) {
  const std::string& file = words.front();
  if (base_name(file) == "nvcc") {
    return nvcc::run_nvcc({file, file, {words.begin() + 1, words.end()}});
  }
  // Another compiler runs as it is. If it is a wrapper, the nvcc that it starts comes back here.
  if (const auto preloaded = dropin::preloaded_libraries()) {
    ::setenv("LD_PRELOAD", preloaded->c_str(), 1);
  }
  return exec_program(words);
}

}  // namespace

void add_nvcc(Command& kiln) {
  Command& command =
      kiln.add_command("nvcc", "Run nvcc, with whole commands and their device compiles cached");
  auto& arguments = command.set_handler(run_nvcc);
  command.add_flag("--stats", arguments.stats,
                   "First word only: end with counts of hits and compiles");
  command.pass_on_all_words(arguments.words);
}

std::optional<Result<int>> run_as_compiler(std::string_view own_name, const Words& words) {
  if (base_name(own_name) == "nvcc") return run_nvcc({words});
  if (words.size() >= 3 && words[0] == nvcc::handover_flag) {
    const nvcc::Program program{words[1], words[2], {words.begin() + 3, words.end()}};
    if (base_name(program.file) == "nvcc") return nvcc::run_nvcc(program);
    return nvcc::stand_in_for(program);
  }
  if (!words.empty() && !words[0].starts_with('-') && contains(words[0], '/')) {
    return launch_compiler(words);
  }
  return std::nullopt;
}

}  // namespace kiln::cli
