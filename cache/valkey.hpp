#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cache/report.hpp"
#include "cache/valkey_address.hpp"

namespace kiln {

struct ValkeySettings {
  ValkeyAddress address;
  std::string ca_file{};  ///< What the server's certificate must lead to. Empty: the system's.
  /// For a call. One that moves megabytes gets up to ten times as long.
  std::chrono::milliseconds timeout = std::chrono::seconds{1};
  Report report{};
};

/// One pipelined connection, which comes back by itself. After a call that failed or was late,
/// calls fail at once until a ping is answered in time. Safe to share between threads.
class Valkey {
 public:
  using Command = std::vector<std::string>;
  /// The strings and numbers of one reply: none for a null. Unset if there was an error or no
  /// reply.
  using Reply = std::optional<std::vector<std::string>>;

  /// Waits for the first ping, but no longer than the timeout. Fails only on bad settings.
  static Result<std::unique_ptr<Valkey>> connect(ValkeySettings settings);
  /// Waits for what was sent, within the timeout.
  ~Valkey();

  /// Runs the commands in order, in one round trip, and blocks for a reply to each. Replies that
  /// are known to be large get more time.
  std::vector<Reply> call(const std::vector<Command>& commands, std::size_t reply_bytes = 0);
  /// The same without waiting.
  void send(const std::vector<Command>& commands);

  bool is_available() const;

 private:
  class Link;
  explicit Valkey(std::unique_ptr<Link> link);

  std::unique_ptr<Link> link_;
};

}  // namespace kiln
