#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/nginx.hpp"
#include "tests/support/service.hpp"
#include "tests/support/valkey.hpp"

namespace kiln::test {

/// Nodes over one Valkey, behind the real nginx, which takes them in turn. All on loopback.
class Cluster {
 public:
  /// `flags` are for each node. By default the nodes share `valkey`, with a timeout that is long
  /// enough for a busy machine.
  explicit Cluster(unsigned size, std::vector<std::string> flags = {});

  /// For a client of the balancer, with the usual retries.
  ClientSettings settings() const;
  /// The sum of `Service::stat` over the nodes that run.
  std::uint64_t stat(std::string_view name);
  /// Waits until every node that runs says that Valkey is there, or that it is not.
  bool sees_valkey(bool available);

  ValkeyServer valkey;
  std::deque<Service> nodes;

 private:
  TempDir directory_;
  std::optional<Nginx> balancer_;
};

}  // namespace kiln::test
