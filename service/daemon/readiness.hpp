#pragma once

#include <string>
#include <vector>

namespace kiln {

/// Goes on in a child that the starter need not wait for. Only for a process without threads.
void detach();

/// Sends standard error to a new file at `path`, and keeps the last one as PATH.old.
void log_to_file(const std::string& path);

/// Prints the addresses, a line each and in one write, and tells systemd if it is listening.
void announce_ready(const std::vector<std::string>& addresses);

}  // namespace kiln
