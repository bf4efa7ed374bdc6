#pragma once

#include "client/cli/command.hpp"

namespace kiln::cli {

/// Fills in the options of the command that `words` choose below `root`, and returns that command.
/// Null if the words asked for the help or the version, which has then been printed.
Result<const Command*> parse(const Command& root, const Words& words);

/// Works on words that do not parse, too.
bool asks_for_json(const Command& root, const Words& words);

}  // namespace kiln::cli
