#pragma once

#include <functional>
#include <string_view>

#include "kiln/requirements.hpp"

namespace kiln {

/// Gives `handler` what libkiln would write to standard error, such as why a wait is taking long:
/// one line at a time, without "kiln: " and the newline. An empty function restores standard error.
///
/// There is one handler for the process. It may run on any thread, on several at once, and may
/// call Kiln; the messages of those calls are dropped. Setting it is thread safe, and does not wait
/// for a handler that is running.
void set_message_handler(std::function<void(std::string_view)> handler);

}  // namespace kiln
