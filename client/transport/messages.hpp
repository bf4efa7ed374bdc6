#pragma once

#include <string_view>

namespace kiln {

/// Gives `text` to the program's message handler, or writes "kiln: TEXT" on standard error.
void tell_user(std::string_view text);

/// Whether the handler is running on this thread. The call that it has interrupted goes on only
/// afterwards, so the handler's own calls must not wait for any other.
bool is_in_message_handler();

}  // namespace kiln
