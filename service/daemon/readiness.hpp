#pragma once

#include <string>
#include <vector>

namespace kiln {

/// Forks and ends the parent, so that the client that started kilnd has no child to wait for.
/// Only for a process without threads.
void detach();

/// Prints the addresses, a line each and in one write, and tells systemd if it is listening.
void announce_ready(const std::vector<std::string>& addresses);

}  // namespace kiln
