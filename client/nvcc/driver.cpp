#include "client/nvcc/driver.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "client/dropin/common/event_log.hpp"
#include "client/dropin/launch/environment.hpp"
#include "core/base/digest.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/source/paths.hpp"
#include "core/system/child.hpp"
#include "core/system/environment.hpp"

namespace kiln::nvcc {
namespace {

namespace fs = std::filesystem;

/// By this process's id, which nvcc takes over: a wrapper may close the descriptors that it got.
std::string path_of(int descriptor) {
  return fmt::format("/proc/{}/fd/{}", ::getpid(), descriptor);
}

/// Runs the program with `output` as its stdout and stderr. True if it succeeded.
bool run_aside(const Program& program, const Descriptor& output) {
  const auto [status, interruption] = run_child_and_wait([&] {
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    ::dup2(output.get(), STDOUT_FILENO);
    ::dup2(output.get(), STDERR_FILENO);
    ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    write_all(STDERR_FILENO, program.exec().message + '\n');
    return EXIT_FAILURE;
  });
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
  const std::string option = '@' + path_of(kept.get());
  if (!run_aside({compiler, compiler, {option, "-E", "-nostdinc", "-x", "c++", "/dev/null"}},
                 memory_file())) {
    return false;
  }
  kept.release();
  // First, so that the caller's own prefix maps win.
  nvcc.arguments.insert(nvcc.arguments.begin(), "-Xcompiler=" + option);
  return true;
}

CommandExplanation run_with_reports(const Program& nvcc, StepContext context, StepMode mode) {
  const Descriptor reports = memory_file();
  const Descriptor log = memory_file();
  context.mode = mode;
  context.report_file = path_of(reports.get());
  context.put_into_environment();
  const bool succeeded = run_aside(nvcc, log);
  return {read_reports(MappedFile{reports}.bytes()), succeeded,
          std::string{MappedFile{log}.bytes()}};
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

/// What sets apart two objects of one unit, less the directories that differ from build to build.
std::string object_name(const CommandLine& command, const Renames& renames) {
  if (command.makes_only_device_code) return {};
  const std::string& path = command.output;
  const bool is_outside_map = path.starts_with('/') && !rename_for(renames, path);
  return is_outside_map ? std::string{base_name(path)} : seen_path(renames, path);
}

Renames choose_renames(const CommandLine& command, const Renames& mapped) {
  if (command.sources.empty() || !command.was_read_in_full) return {};
  // JITs build in a new directory each time.
  const bool is_neutral = command.makes_only_device_code && !command.records_paths;
  Renames renames = is_neutral ? neutral_renames(command) : Renames{};
  renames.insert(renames.end(), mapped.begin(), mapped.end());
  return renames;
}

/// Adds Kiln to nvcc's arguments and to this process's LD_PRELOAD. `output_options` come last.
Result<StepContext> prepare(Program& nvcc, const CommandLine& command,
                            const std::vector<std::string>& output_options = {}) try {
  const Renames mapped = KILN_TRY(mapped_renames(environment_variable("KILN_PREFIX_MAP")));
  if (command.runs_program) {
    return Error{ErrorCode::unsupported, "with --run, the program would inherit Kiln's LD_PRELOAD"};
  }
  const std::string preloaded = KILN_TRY(dropin::preloaded_libraries());

  StepContext context;
  Renames renames = choose_renames(command, mapped);
  if (!renames.empty() && add_host_renames(nvcc, command.host_compiler, renames)) {
    context = {.renames = std::move(renames), .has_prefix_map = !mapped.empty()};
  }
  ::setenv("LD_PRELOAD", preloaded.c_str(), 1);
  nvcc.arguments.insert(nvcc.arguments.end(), output_options.begin(), output_options.end());
  if (command.is_relocatable && command.has_one_cuda_source && command.was_read_in_full) {
    survey(nvcc, object_name(command, context.renames), context);
  }
  return context;
} catch (const std::system_error& error) {
  return Error{.message = printable(error.what())};
}

}  // namespace

Error exec_nvcc(Program nvcc) {
  const CommandLine command = CommandLine::read(nvcc.arguments);
  leave_steps_alone();
  if (command.is_dry_run) return nvcc.exec();  // Others run what it prints, without this process.

  Program served = nvcc;
  const auto context = prepare(served, command);
  if (context) context->put_into_environment();
  Error failure = context ? served.exec() : context.error();
  if (failure.code == ErrorCode::bad_option) return failure;
  dropin::log_event(environment_variable(dropin::event_log_variable), dropin::RunEvent::local_step,
                    failure.message);
  leave_steps_alone();
  return nvcc.exec();
}

Result<CommandExplanation> explain_nvcc(Program nvcc) {
  const CommandLine command = CommandLine::read(nvcc.arguments);
  if (!command.was_read_in_full) {
    return Error{ErrorCode::bad_input, "a response file is missing, or is no plain file"};
  }
  leave_steps_alone();
  std::string directory = fs::temp_directory_path() / "kiln-explain-XXXXXX";
  if (!::mkdtemp(directory.data())) throw_system_error("mkdtemp");
  // Of two values, nvcc takes the last.
  std::vector<std::string> diverted{"-odir", directory};
  if (!command.output.empty()) diverted.insert(diverted.end(), {"-o", directory + "/output"});
  if (!command.depfile.empty()) diverted.insert(diverted.end(), {"-MF", directory + "/depfile"});

  // An interrupt stops nvcc at once, and this process only after the directory is gone.
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::sigprocmask(SIG_BLOCK, &all, &before);
  const auto context = prepare(nvcc, command, diverted);
  Result<CommandExplanation> explanation = context
                                               ? run_with_reports(nvcc, *context, StepMode::explain)
                                               : Result<CommandExplanation>{context.error()};
  fs::remove_all(directory);
  ::sigprocmask(SIG_SETMASK, &before, nullptr);
  return explanation;
}

}  // namespace kiln::nvcc
