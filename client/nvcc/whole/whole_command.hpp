#pragma once

#include <set>

#include "client/nvcc/program.hpp"
#include "client/nvcc/whole/facts.hpp"
#include "client/nvcc/whole/observations.hpp"
#include "core/protocol/command.hpp"

namespace kiln::nvcc {

/// An nvcc command whose outputs are one result: its key, and the way from a run of nvcc to that
/// result and back. Any error says why the command is left to its steps.
class WholeCommand {
 public:
  /// `command` and `digests` must outlive the result.
  static Result<WholeCommand> make(const Program& nvcc, const CommandLine& command,
                                   const Renames& renames, const DigestMemo& digests);

  const protocol::CommandInputs& inputs() const { return inputs_; }
  const CommandLine& command_line() const { return command_; }
  const Roots& roots() const { return roots_; }
  /// It must not outlive this.
  FactFinder fact_finder() const { return {roots_, digests_, command_.code_path()}; }

  /// Writes the outputs and prints the messages, with the caller's paths.
  Result<void> restore(const protocol::CommandOutput& output) const;

  /// For a run that may have been cut short.
  Result<void> check_recordable(const TraceFile& trace) const;
  /// For a run that succeeded, and printed the messages in `output`. `facts` join its read set.
  Result<protocol::CommandResult> result_of(const TraceFile& trace, protocol::CommandOutput output,
                                            std::set<std::string> facts) const;

 private:
  WholeCommand(const Program& nvcc, const CommandLine& command, const Renames& renames,
               const DigestMemo& digests);

  std::string portable_word(const CommandLine::Word& word) const;
  Result<Observations> observations_in(const TraceFile& trace) const;
  Result<ReadSet> reads_of(const Observations& seen, std::set<std::string> facts) const;

  const CommandLine& command_;
  const DigestMemo& digests_;
  std::string nvcc_name_;
  Roots roots_;
  protocol::CommandInputs inputs_;
};

}  // namespace kiln::nvcc
