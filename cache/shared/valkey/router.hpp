#pragma once

#include "cache/shared/valkey/pool.hpp"
#include "cache/shared/valkey/topology.hpp"

namespace kiln {

/// The replies to some commands, and what went wrong on the way.
struct RoutedReplies {
  /// One for each command. Unset where there was an error or no answer.
  std::vector<std::optional<resp::Value>> replies;
  std::string problem{};     ///< The first error that concerns more than one key.
  std::string key_error{};   ///< The first error that concerns one key alone.
  bool was_refused = false;  ///< A server that works would not run a command.
  bool has_moved = false;    ///< The slot map is out of date.
};

/// Sends each command to the primary of its key, one pipeline for each server, and follows a
/// cluster's redirections. Commands on the same key run in order. None runs twice.
RoutedReplies route(ValkeyPool& pool, const SlotMap& map, std::span<const resp::Command> commands,
                    ValkeyCaller caller);

}  // namespace kiln
