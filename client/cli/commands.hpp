#pragma once

#include "client/cli/command.hpp"

namespace kiln::cli {

/// `kiln` itself, with all of these below it.
Command root_command();

Command compile_command();
Command link_command();
Command get_command();
Command inspect_command();
Command explain_command();
Command run_command();
Command stats_command();
Command doctor_command();
Command set_command();
Command clear_command();
Command stop_command();
Command completion_command();

}  // namespace kiln::cli
