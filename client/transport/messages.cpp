#include "client/transport/messages.hpp"

#include <unistd.h>

#include <atomic>
#include <memory>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "kiln/messages.hpp"

namespace kiln {
namespace {

using Handler = std::function<void(std::string_view)>;

thread_local bool is_handling = false;

std::atomic<std::shared_ptr<const Handler>>& current_handler() {
  // Never destroyed: calls go on while the process exits.
  static auto& handler = *new std::atomic<std::shared_ptr<const Handler>>;
  return handler;
}

/// False if the handler throws. Its exception must not be taken for the interrupted call's error.
bool deliver(const Handler& handler, std::string_view text) try {
  struct Handling {
    Handling() { is_handling = true; }
    ~Handling() { is_handling = false; }
  } const handling;
  handler(text);
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace

void set_message_handler(Handler handler) {
  current_handler() = handler ? std::make_shared<const Handler>(std::move(handler)) : nullptr;
}

void tell_user(std::string_view text) {
  if (is_handling) return;
  const auto handler = current_handler().load();
  if (handler && deliver(*handler, text)) return;
  write_all(STDERR_FILENO, fmt::format("kiln: {}\n", text));
}

bool is_in_message_handler() {
  return is_handling;
}

}  // namespace kiln
