#pragma once

#include <string>

#include "client/transport/wait_notice.hpp"
#include "core/system/home.hpp"

namespace kiln {

/// The kilnd beside this library or program, or else on PATH. Empty if there is none.
std::string find_kilnd();

/// Runs the private service for `home`, and waits until it listens on `socket`. Throws `Failure`.
void launch_kilnd(const Home& home, const std::string& socket, Deadline deadline,
                  WaitNotice& notice);

[[noreturn]] void fail_to_launch(std::string_view reason, std::string log = {});

}  // namespace kiln
