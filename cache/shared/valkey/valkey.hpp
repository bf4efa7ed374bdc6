#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cache/shared/valkey/settings.hpp"

namespace kiln {

/// A client of one server or proxy, of a primary that Sentinels name, or of a cluster. Calls run on
/// the caller's thread. A monitor thread finds the primaries and tries a write on each: every
/// second, and more often while there is trouble. After a server has failed or was late, commands
/// for it fail at once until it has answered the monitor.
///
/// Safe to share between threads. The process must ignore SIGPIPE.
class Valkey {
 public:
  /// Names exactly one key.
  using Command = std::vector<std::string>;
  /// The strings and numbers of one reply: none for a null. Unset if there was an error or no
  /// reply.
  using Reply = std::optional<std::vector<std::string>>;

  /// Waits for the monitor's first check, for a few timeouts at most. Fails only on bad settings.
  static Result<std::unique_ptr<Valkey>> connect(ValkeySettings settings);
  virtual ~Valkey() = default;

  /// Blocks for a reply to each command, with one round trip for each server. Commands on the same
  /// key run in order.
  virtual std::vector<Reply> call(const std::vector<Command>& commands) = 0;

  /// Whether every key can be written and read.
  virtual bool is_sharing() const = 0;
  /// Whether some primary answers. It may be full, or one of several.
  virtual bool is_reachable() const = 0;
  /// Whether the primary of this key answers.
  virtual bool reaches(std::string_view key) const = 0;
};

}  // namespace kiln
