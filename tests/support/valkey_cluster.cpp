#include "tests/support/valkey_cluster.hpp"

#include <catch2/catch_test_macros.hpp>
#include <ranges>

#include "core/base/text.hpp"

namespace kiln::test {
namespace {

bool is_primary(const ValkeyServer& server) {
  return server.command({"ROLE"}).starts_with("master");
}

std::string address_of(const ValkeyServer& server) {
  return fmt::format("127.0.0.1:{}", server.port());
}

/// Runs `valkey-cli --cluster`.
void manage(std::vector<std::string> words) {
  words.insert(words.begin(), {tool("valkey-cli"), "--cluster-yes", "--cluster"});
  const Finished finished = run({words});
  if (finished.status != 0) throw std::runtime_error{finished.out + finished.err};
}

}  // namespace

ValkeyCluster::ValkeyCluster(Replicas replicas) {
  const unsigned copies = replicas == Replicas::none ? 0 : 1;
  std::vector<std::string> create{"create"};
  while (servers.size() < shards * (1 + copies)) create.push_back(address_of(start_server()));
  create.insert(create.end(), {"--cluster-replicas", std::to_string(copies)});
  manage(create);
  wait_until_ready();
  for (const ValkeyServer& replica : servers | std::views::drop(shards)) {
    REQUIRE(replica.comes_to_say({"INFO", "replication"}, "master_link_status:up"));
  }
}

ValkeyServer& ValkeyCluster::add_shard() {
  ValkeyServer& added = start_server();
  manage({"add-node", address_of(added), address_of(servers[0])});
  wait_until_ready();
  return added;
}

void ValkeyCluster::wait_for_failover() {
  const auto others = servers | std::views::drop(1);
  const auto set_node_timeout = [&](const char* milliseconds) {
    for (const ValkeyServer& server : others) {
      server.command({"CONFIG", "SET", "cluster-node-timeout", milliseconds});
    }
  };
  set_node_timeout("1000");
  REQUIRE(eventually([&] { return std::ranges::count_if(others, is_primary) == shards; }));
  set_node_timeout("15000");
  for (const ValkeyServer& server : others) {
    REQUIRE(server.comes_to_say({"CLUSTER", "INFO"}, "cluster_state:ok"));
  }
}

ValkeyServer& ValkeyCluster::start_server() {
  // The default port for the cluster's own traffic, 10000 above the other, may be taken.
  return servers.emplace_back(std::vector<std::string>{"--cluster-enabled", "yes", "--cluster-port",
                                                       std::to_string(free_port())});
}

void ValkeyCluster::wait_until_ready() const {
  for (const ValkeyServer& server : servers) {
    for (const ValkeyServer& other : servers) {
      REQUIRE(server.comes_to_say({"CLUSTER", "NODES"}, other.command({"CLUSTER", "MYID"})));
    }
    REQUIRE(server.comes_to_say({"CLUSTER", "INFO"}, "cluster_state:ok"));
  }
}

}  // namespace kiln::test
