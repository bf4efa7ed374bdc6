#include "client/nvcc/step_setup.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "client/dropin/launch/environment.hpp"
#include "core/base/digest.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/system/child.hpp"

namespace kiln::nvcc {
namespace {

/// Runs the program with `output` as its stdout and stderr. True if it succeeded.
bool run_aside(const Program& program, const Descriptor& output) {
  const auto become_program = [&] {
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    ::dup2(output.get(), STDOUT_FILENO);
    ::dup2(output.get(), STDERR_FILENO);
    ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    write_all(STDERR_FILENO, program.exec().message + '\n');
    return EXIT_FAILURE;
  };
  const auto [status, interruption] = run_child_and_wait(become_program, Interrupt::leave_to_group);
  if (interruption != 0) std::raise(interruption);  // It was meant for the whole command.
  return status == 0;
}

/// Has the host compiler rename `__FILE__` and its debug information. False if it cannot, as GCC
/// before 8, Clang before 10 and some vendors' compilers cannot.
bool add_host_renames(Program& nvcc, const std::string& compiler, const Renames& renames) {
  // In a file, since nvcc splits -Xcompiler at commas and gives the parts to a shell. The copy
  // outlasts `exec`, and lies above the standard three, which the caller may have closed.
  const Descriptor options = memory_file(host_compiler_options(renames));
  Descriptor kept{::fcntl(options.get(), F_DUPFD, STDERR_FILENO + 1)};
  const std::string option = '@' + path_for_children(kept);
  if (!run_aside({compiler, compiler, {option, "-E", "-nostdinc", "-x", "c++", "/dev/null"}},
                 memory_file())) {
    return false;
  }
  kept.release();
  // First, so that the caller's own prefix maps win.
  nvcc.arguments.insert(nvcc.arguments.begin(), "-Xcompiler=" + option);
  return true;
}

/// Relocatable units meet in a link, where equal module ids would merge their private symbols. So
/// an id has to cover its unit's code, and two units may differ only in the pass for one
/// architecture. nvcc asks for the id before it has preprocessed those passes. So it runs once
/// beforehand, with steps that do nothing, and is stopped when it needs their outputs.
void survey(const Program& nvcc, const std::string& object, StepContext& context) {
  std::vector<StepReport> passes = run_with_reports(nvcc, context, StepMode::survey).steps;
  const auto is_of_first = [&](const StepReport& pass) { return pass.name == passes.front().name; };
  if (passes.empty() || !std::ranges::all_of(passes, is_of_first)) return;
  std::ranges::sort(passes, {}, &StepReport::digest);  // With -t they come in any order.
  KeyBuilder unit;
  unit.add("object", object);
  for (const StepReport& pass : passes) unit.add("pass", pass.digest);
  context.surveyed_source = passes.front().name;
  context.unit_digest = to_hex(unit.finish<BlobDigest>());
}

}  // namespace

ReportedRun run_with_reports(const Program& nvcc, StepContext context, StepMode mode) {
  const Descriptor reports = memory_file();
  const Descriptor log = memory_file();
  context.mode = mode;
  context.report_file = path_for_children(reports);
  context.put_into_environment();
  const bool succeeded = run_aside(nvcc, log);
  return {read_reports(MappedFile{reports}.bytes()), succeeded,
          std::string{MappedFile{log}.bytes()}};
}

Result<StepContext> set_up_steps(Program& nvcc, const CommandLine& command, const Renames& renames,
                                 const std::vector<std::string>& output_options) {
  if (command.runs_program) {
    return Error{ErrorCode::unsupported, "with --run, the program would inherit Kiln's LD_PRELOAD"};
  }
  const std::string preloaded = KILN_TRY(dropin::preloaded_libraries());

  StepContext context;
  if (!renames.empty() && add_host_renames(nvcc, command.host_compiler, renames)) {
    context = {.renames = renames, .has_prefix_map = has_prefix_map()};
  }
  ::setenv("LD_PRELOAD", preloaded.c_str(), 1);
  nvcc.arguments.insert(nvcc.arguments.end(), output_options.begin(), output_options.end());
  if (command.is_relocatable && command.has_one_cuda_source && command.was_read_in_full) {
    survey(nvcc, object_name(command, context.renames), context);
  }
  return context;
}

}  // namespace kiln::nvcc
