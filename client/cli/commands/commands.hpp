#pragma once

#include "client/cli/command.hpp"

namespace kiln::cli {

/// `kiln` itself, with all its subcommands.
std::unique_ptr<Command> make_kiln_command();

// Each is in the file of its name.
void add_compile(Command& kiln);
void add_link(Command& kiln);
void add_get(Command& kiln);
void add_inspect(Command& kiln);
void add_explain(Command& kiln);
void add_nvcc(Command& kiln);
void add_run(Command& kiln);
void add_set(Command& kiln);
void add_clear(Command& kiln);
void add_stats(Command& kiln);
void add_doctor(Command& kiln);
void add_stop(Command& kiln);
void add_completion(Command& kiln);

/// The calls that have no subcommand: by the name nvcc, with a compiler's path first, or from
/// libkiln-run.so. Empty for any other.
std::optional<Result<int>> run_as_compiler(std::string_view own_name, const Words& words);

}  // namespace kiln::cli
