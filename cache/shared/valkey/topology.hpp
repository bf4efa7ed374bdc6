#pragma once

// Which server holds a key, and what a server's replies say about that. Nothing here does I/O.

#include <optional>
#include <string>
#include <vector>

#include "cache/shared/valkey/resp.hpp"
#include "core/net/socket_address.hpp"

namespace kiln {

/// Valkey Cluster hashes each key to one of this many slots.
constexpr unsigned slot_count = 16384;

unsigned slot_of(std::string_view key);
/// Every command that Kiln routes names exactly one key.
const std::string& key_in(const resp::Command& command);

/// The primary of each slot. One server outside a cluster has them all.
class SlotMap {
 public:
  /// No slot has a primary.
  SlotMap() = default;
  explicit SlotMap(const HostPort& only_server);
  /// From what `sender` answered to CLUSTER SLOTS. Ranges that cannot be used are left out.
  SlotMap(const resp::Value& cluster_slots, const HostPort& sender);

  /// Null if the key's slot has none.
  const HostPort* primary_of(std::string_view key) const;
  unsigned unserved_slots() const;
  const std::vector<HostPort>& primaries() const { return primaries_; }
  /// Primaries and replicas.
  const std::vector<HostPort>& servers() const { return servers_; }
  /// A key for each primary: `prefix` and a number.
  std::vector<std::string> key_on_each_primary(std::string_view prefix) const;

 private:
  struct Range {
    unsigned first = 0;
    unsigned last = 0;
    HostPort primary;
  };

  std::vector<Range> ranges_;  // Ascending, and without overlap.
  std::vector<HostPort> primaries_;
  std::vector<HostPort> servers_;
};

/// A cluster's answer that a key is on another server.
struct Redirect {
  HostPort server;
  /// ASK: the slot is being migrated, and the other server wants ASKING first. Otherwise MOVED.
  bool is_ask = false;
};

std::optional<Redirect> redirect_in(const resp::Value& reply, const HostPort& sender);
/// From a host and a port, as in the answer to SENTINEL GET-MASTER-ADDR-BY-NAME.
std::optional<HostPort> server_in(const resp::Value& pair, const HostPort& sender);

/// What an error reply is about.
enum class ErrorScope : std::uint8_t {
  key,         ///< This key holds something else. Others are fine.
  connection,  ///< It leads to no usable primary, as after a failover. Reconnecting may help.
  cluster,     ///< The slot is not served here, or not at all.
  command,     ///< The server will not do this, as when it is full. Smaller writes may pass.
};

ErrorScope scope_of(std::string_view error);

}  // namespace kiln
