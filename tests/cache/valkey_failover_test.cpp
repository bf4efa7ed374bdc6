#include <catch2/generators/catch_generators.hpp>

#include "tests/cache/sharing_node.hpp"
#include "tests/support/matchers.hpp"

namespace kiln::test {
namespace {

using namespace std::chrono_literals;

constexpr auto default_timeout = 1s;

std::vector<std::string> sentinel_flags(const ValkeyServer& primary) {
  return {"--sentinel", "monitor", "main", "127.0.0.1", std::to_string(primary.port()), "1"};
}

}  // namespace

TEST_CASE("A node follows its address to a new primary, whatever became of the old", "[shared]") {
  const std::string old_is = GENERATE("demoted", "dead", "silent", "still a primary");
  CAPTURE(old_is);
  ValkeyServer old_primary;
  const ValkeyServer new_primary;
  SharingNode node{old_primary.url(), default_timeout};
  REQUIRE(node.comes_to_share());

  // As behind a load balancer: new connections lead to the new primary, and open ones stay.
  const std::string port = std::to_string(old_primary.port());
  REQUIRE(old_primary.command({"CONFIG", "SET", "port", std::to_string(free_port())}) == "OK");
  REQUIRE(new_primary.command({"CONFIG", "SET", "port", port}) == "OK");
  if (old_is == "demoted")
    old_primary.command({"REPLICAOF", "127.0.0.1", std::to_string(free_port())});
  if (old_is == "dead") old_primary.kill();
  if (old_is == "silent") old_primary.process().signal(SIGSTOP);

  const auto has_left = [&] {
    return !contains(old_primary.command({"CLIENT", "LIST"}), '\n');  // Only valkey-cli is there.
  };
  if (old_is == "still a primary") CHECK(eventually(has_left, time_to_follow));
  CHECK(node.follows_to(new_primary));
}

TEST_CASE("An idle node notices that its primary is demoted, and promoted again", "[shared]") {
  const ValkeyServer valkey;
  SharingNode node{valkey.url()};
  REQUIRE(node->is_sharing());

  valkey.command({"REPLICAOF", "127.0.0.1", std::to_string(free_port())});
  CHECK(eventually([&] { return !node->is_sharing(); }, time_to_follow));
  CHECK(node.reported("READONLY"));

  valkey.command({"REPLICAOF", "NO", "ONE"});
  CHECK(node.follows_to(valkey));
}

TEST_CASE("A node follows the primary that a Sentinel promotes", "[shared]") {
  const std::string old_is = GENERATE("dead", "silent", "alive");
  CAPTURE(old_is);
  ValkeyServer primary;
  const ValkeyServer replica{{"--replicaof", "127.0.0.1", std::to_string(primary.port())}};
  REQUIRE(replica.comes_to_say({"INFO", "replication"}, "master_link_status:up"));
  const ValkeyServer sentinel{sentinel_flags(primary)};
  REQUIRE(sentinel.comes_to_say({"SENTINEL", "REPLICAS", "main"}, "master-link-status\nok"));
  // The first Sentinel of the address is away.
  SharingNode node{
      fmt::format("valkey+sentinel://127.0.0.1:{},127.0.0.1:{}/main", free_port(), sentinel.port()),
      default_timeout};
  REQUIRE(node.comes_to_share());
  REQUIRE(replica.comes_to_say({"KEYS", "*"}, "kiln1:o:"));

  if (old_is == "dead") primary.kill();
  if (old_is == "silent") primary.process().signal(SIGSTOP);
  if (old_is == "alive") {
    REQUIRE(sentinel.comes_to_say({"SENTINEL", "FAILOVER", "main"}, "OK"));
  } else {
    sentinel.command(
        {"SENTINEL", "SET", "main", "down-after-milliseconds", "1000", "failover-timeout", "3000"});
  }
  REQUIRE(sentinel.comes_to_say({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main"},
                                std::to_string(replica.port())));

  CHECK(node.follows_to(replica));
  CHECK(node.has(1));
}

TEST_CASE("Without Sentinels a node keeps its primary, and warns", "[shared]") {
  const ValkeyServer primary;
  ValkeyServer sentinel{sentinel_flags(primary)};
  SharingNode node{fmt::format("valkey+sentinel://127.0.0.1:{}/main", sentinel.port())};

  sentinel.kill();

  CHECK(node.reported("cannot follow a failover"));
  CHECK((node->is_sharing() && node.shares()));
}

TEST_CASE("A wrong name, password or kind of server in a Sentinel address is named", "[shared]") {
  const ValkeyServer primary;
  auto flags = sentinel_flags(primary);
  flags.insert(flags.end(), {"--requirepass", "secret"});
  const ValkeyServer sentinel{flags};
  const auto complaint = [](const ValkeyServer& server, const char* name, const char* password) {
    SharingNode node{fmt::format("valkey+sentinel://127.0.0.1:{}/{}", server.port(), name),
                     30s,
                     {.sentinel_login = {.password = password}}};
    CHECK(node->is_sharing() == node.reports.text().empty());
    return node.reports.text();
  };

  CHECK(complaint(sentinel, "main", "secret") == "");
  CHECK_THAT(complaint(sentinel, "other", "secret"), ContainsSubstring("no primary named"));
  CHECK_THAT(complaint(sentinel, "main", ""), ContainsSubstring("--shared-sentinel-password"));
  CHECK_THAT(complaint(sentinel, "main", "wrong"), ContainsSubstring("WRONGPASS"));
  CHECK_THAT(complaint(primary, "main", ""), ContainsSubstring("may not be a Sentinel"));
}

}  // namespace kiln::test
