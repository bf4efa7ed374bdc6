#include "tests/support/valkey_cluster.hpp"

#include "cache/shared/valkey/topology.hpp"
#include "tests/cache/sharing_node.hpp"
#include "tests/support/matchers.hpp"

namespace kiln::test {
namespace {

using namespace std::chrono_literals;

/// Enough for every shard to get some.
constexpr unsigned results = 30;

bool shares_all(const SharingNode& node, unsigned first = 0) {
  for (unsigned number = first; number < first + results; ++number) {
    if (!node.shares(number)) return false;
  }
  return true;
}

unsigned count_found(const SharingNode& node) {
  unsigned found = 0;
  for (unsigned number = 0; number < results; ++number) found += node.has(number);
  return found;
}

std::string id_of(const ValkeyServer& server) {
  return server.command({"CLUSTER", "MYID"});
}

}  // namespace

TEST_CASE("Keys have the slots that Valkey gives them", "[shared]") {
  const ValkeyServer valkey{
      {"--cluster-enabled", "yes", "--cluster-port", std::to_string(free_port())}};

  for (const char* key : {"kiln1:retired", "", "a{tag}b", "a{}{tag}", "a{{tag}}", "}{", "\xff"}) {
    CHECK(std::to_string(slot_of(key)) == valkey.command({"CLUSTER", "KEYSLOT", key}));
  }
}

TEST_CASE("A node finds its keys at each step of their slot's migration", "[shared]") {
  ValkeyCluster cluster;
  SharingNode node{cluster.url()};
  const NoteKey list{sha256("list")};
  const std::string name = "kiln1:n:alice:" + to_hex(list);
  const std::string slot = std::to_string(slot_of(name));
  std::vector<std::string> items;
  const auto keeps_list = [&] {
    items.insert(items.begin(), std::to_string(items.size()));
    node->add_to_list(alice, list, {items.data(), 1}, 10);
    return node->list(alice, list) == items;
  };
  REQUIRE(keeps_list());
  const auto has_list = [&](const ValkeyServer& server) {
    return server.command({"KEYS", name}) == name;
  };
  const ValkeyServer& from = *std::ranges::find_if(cluster.servers, has_list);
  const ValkeyServer& to = *std::ranges::find_if_not(cluster.servers, has_list);

  REQUIRE(to.command({"CLUSTER", "SETSLOT", slot, "IMPORTING", id_of(from)}) == "OK");
  REQUIRE(from.command({"CLUSTER", "SETSLOT", slot, "MIGRATING", id_of(to)}) == "OK");
  CHECK(keeps_list());

  REQUIRE(from.command({"MIGRATE", "127.0.0.1", std::to_string(to.port()), name, "0", "60000"}) ==
          "OK");
  CHECK(keeps_list());
  CHECK_THAT(from.command({"INFO", "errorstats"}), ContainsSubstring("errorstat_ASK"));

  for (const ValkeyServer* server : {&to, &from}) {
    REQUIRE(server->command({"CLUSTER", "SETSLOT", slot, "NODE", id_of(to)}) == "OK");
  }
  CHECK(keeps_list());
  CHECK(node.reports.text() == "");
}

TEST_CASE("A cluster takes a new shard while a node shares through it", "[shared]") {
  ValkeyCluster cluster;
  SharingNode node{cluster.url()};
  REQUIRE(shares_all(node));
  const ValkeyServer& added = cluster.add_shard();

  REQUIRE(cluster.servers[0].command({"CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", "0", "3999", "NODE",
                                      id_of(added)}) == "OK");
  REQUIRE(eventually([&] {
    REQUIRE(count_found(node) == results);
    return added.command({"CLUSTER", "GETSLOTMIGRATIONS"}).find("success") != std::string::npos;
  }));

  CHECK(count_found(node) == results);
  CHECK(added.command({"KEYS", "kiln1:?:alice:*"}) != "");
  CHECK(node.reports.text() == "");
}

TEST_CASE("A node follows a shard's failover when the host that it was given is silent",
          "[shared]") {
  ValkeyCluster cluster{ValkeyCluster::Replicas::one_each};
  SharingNode node{cluster.url(), 1s};
  REQUIRE(eventually([&] { return shares_all(node); }));

  cluster.servers[0].process().signal(SIGSTOP);
  CHECK(eventually([&] { return !node->is_sharing(); }, time_to_follow));
  cluster.wait_for_failover();

  CHECK(
      eventually([&] { return node->is_sharing() && shares_all(node, results); }, time_to_follow));
}

TEST_CASE("A cluster that lacks a shard or is down does not pass for sharing", "[shared]") {
  ValkeyCluster cluster;
  SharingNode node{cluster.url()};
  REQUIRE(shares_all(node));

  cluster.servers[2].kill();

  CHECK(eventually([&] { return !node->is_sharing(); }, time_to_follow));
  CHECK(count_found(node) > 0);
  CHECK(count_found(node) < results);

  for (const unsigned shard : {0, 1}) {
    cluster.servers[shard].command({"CONFIG", "SET", "cluster-node-timeout", "500"});
  }
  for (const unsigned shard : {0, 1}) {
    REQUIRE(cluster.servers[shard].comes_to_say({"CLUSTER", "INFO"}, "cluster_state:fail"));
  }
  CHECK(count_found(node) == 0);
  CHECK(node.reported("CLUSTERDOWN"));
  CHECK_FALSE(node->is_sharing());
  CHECK_FALSE(SharingNode{cluster.url()}->is_sharing());
}

TEST_CASE("Without the shard that lists retired results, a node takes none", "[shared]") {
  ValkeyCluster cluster;
  SharingNode node{cluster.url()};
  REQUIRE(shares_all(node));
  REQUIRE(cluster.servers[1].command({"EXISTS", "kiln1:retired"}) == "0");  // Others say MOVED.

  cluster.servers[1].kill();

  REQUIRE(eventually([&] { return !node->is_sharing(); }));
  CHECK(count_found(node) == 0);
}

}  // namespace kiln::test
