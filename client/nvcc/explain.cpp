#include "client/nvcc/explain.hpp"

#include <boost/algorithm/string/erase.hpp>
#include <filesystem>

#include "client/nvcc/nvcc_service.hpp"
#include "core/base/try.hpp"
#include "core/system/child.hpp"

namespace kiln::nvcc {
namespace {

namespace fs = std::filesystem;

/// Some reasons not to store a command show only when it runs.
Result<void> add_trial_run(Program nvcc, const CommandLine& command, const Renames& renames,
                           const std::string& directory, const DigestMemo& digests,
                           CommandExplanation& explanation) {
  // Of two values, nvcc takes the last.
  std::vector<std::string> options{"-odir", directory};
  if (!command.output.empty()) options.insert(options.end(), {"-o", directory + "/output"});
  if (!command.depfile.empty()) options.insert(options.end(), {"-MF", directory + "/depfile"});
  std::vector<std::string> words = nvcc.arguments;
  words.insert(words.end(), options.begin(), options.end());
  const CommandLine diverted = CommandLine::read(words);

  const StepContext context = KILN_TRY(set_up_steps(nvcc, command, renames, options));
  if (!explanation.why_not_stored.empty()) {
    explanation.run = run_with_reports(nvcc, context, StepMode::explain);
    return {};
  }
  const auto whole = KILN_TRY(WholeCommand::make(nvcc, diverted, renames, digests));
  const TraceFile trace;
  trace.put_into_environment(diverted);
  explanation.run = run_with_reports(nvcc, context, StepMode::explain);
  if (const auto recordable = whole.check_recordable(trace); !recordable) {
    explanation.why_not_stored = boost::erase_all_copy(recordable.error().message, directory + '/');
  }
  return {};
}

/// Sets `explanation.whole`. An error says why a miss would not be stored.
Result<void> look_up_whole(const Program& nvcc, const CommandLine& command, const Renames& renames,
                           NvccService& service, CommandExplanation& explanation) {
  const auto whole = KILN_TRY(WholeCommand::make(nvcc, command, renames, service.digests()));
  explanation.whole = KILN_TRY(service.explain(whole));
  if (explanation.whole->would_hit || KILN_TRY(service.look_up(whole)).may_publish) return {};
  return Error{ErrorCode::forbidden, "the caller lacks the publish role"};
}

}  // namespace

Result<CommandExplanation> explain_nvcc(const Program& nvcc) {
  const CommandLine command = CommandLine::read(nvcc.arguments);
  if (!command.was_read_in_full) {
    return Error{ErrorCode::bad_input, "a response file is missing, or is no plain file"};
  }
  const Renames renames = KILN_TRY(choose_renames(command));
  leave_steps_alone();
  ::unsetenv("KILN_RECACHE");
  NvccService service;
  CommandExplanation explanation;
  if (const auto found = look_up_whole(nvcc, command, renames, service, explanation); !found) {
    explanation.why_not_stored = found.error().message;
  }
  if (explanation.whole && explanation.whole->would_hit) return explanation;

  // An interrupt stops nvcc at once, and this process only after the directory is gone.
  const BlockedSignals until_removed;
  std::string directory = fs::temp_directory_path() / "kiln-explain-XXXXXX";
  if (!::mkdtemp(directory.data())) throw_system_error("mkdtemp");
  const auto ran = add_trial_run(nvcc, command, renames, directory, service.digests(), explanation);
  fs::remove_all(directory);
  if (!ran) return ran.error();
  return explanation;
}

}  // namespace kiln::nvcc
