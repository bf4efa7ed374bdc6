#pragma once

#include <string>
#include <string_view>

namespace kiln {

/// Such as "kiln/0.6.0 (train.py on node7)". `command_line` is as in /proc/self/cmdline, with a NUL
/// after each word. Of Python's arguments only the script's base name or the module is used, and of
/// another program's none: they may be secret.
std::string user_agent(std::string_view command_line, std::string_view host);

/// This process's `User-Agent` line, with its CRLF.
const std::string& user_agent_field();

}  // namespace kiln
