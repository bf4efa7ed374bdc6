#include "cache/shared/shared_tier.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <csignal>

#include "tests/cache/sharing_node.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/valkey.hpp"

namespace kiln::test {
namespace {

using namespace std::chrono_literals;

const LeaseKey some_job{sha256("job")};

}  // namespace

TEST_CASE("A Valkey address is read in every form, and shown without its password", "[shared]") {
  const auto full = parse_valkey_address("valkeys://kiln:p%40ss:w@rd@[::1]:7000/3\r\n").value();
  CHECK(std::tie(full.tls, full.login.user, full.login.password, full.database) ==
        std::tuple{true, "kiln", "p@ss:w@rd", 3});
  CHECK(to_string(full) == "valkeys://[::1]:7000");
  CHECK(to_string(parse_valkey_address("redis://cache/").value()) == "valkey://cache:6379");
  CHECK(parse_valkey_address("valkey://[::1]").value().hosts.at(0).host == "::1");
  CHECK(to_string(parse_valkey_address("valkey://a,b:7001").value()) == "valkey://a:6379,b:7001");
  const auto watched = parse_valkey_address("valkeys+sentinel://:secret@a,b:5/main/2").value();
  CHECK(to_string(watched) == "valkeys+sentinel://a:26379,b:5/main");
  CHECK(watched.database == 2);
  CHECK(parse_valkey_address("valkey://:secret@cache").value().login.password == "secret");
  CHECK(parse_valkey_address("valkey://secret@cache").value().login.password == "secret");

  for (const char* bad :
       {"cache:6379", "http://secret@cache", "valkey://:secret@", "valkey://:secret@cache:99999",
        "valkey://:secret%@cache", "valkey://:secret@cache/one", "valkey+sentinel://:secret@cache",
        "valkey://:secret@a,b:0"}) {
    CHECK_THAT(error_of(parse_valkey_address(bad)).message, !ContainsSubstring("secret"));
  }
}

TEST_CASE("What one node publishes another finds, and no other tenant", "[shared]") {
  const std::size_t size = GENERATE(0, 2000, 20 * limits::mib);
  const ValkeyServer valkey;
  const SharingNode first{valkey.url()};
  const SharingNode second{valkey.url()};
  const JobOutput output = output_of(1, size);
  const std::vector<BlobDigest> wanted{digest_of("missing"), digest_of("header")};
  CHECK(second->lacks(alice, key_of(1), {&output.products[0].record, 1}));

  first->publish(alice, key_of(1), output);
  first->publish(alice, {{"header"}});

  CHECK(second.has(1, size));
  CHECK_FALSE(second->lacks(alice, key_of(1), {&output.products[0].record, 1}));
  CHECK(second->blobs(alice, wanted) == std::vector<std::string>{"header"});
  CHECK(second->outcomes(bob, key_of(1)).empty());
  CHECK(second->blobs(bob, wanted).empty());
  CHECK_FALSE(second->record(bob, output.outcome.handles[0]));
}

TEST_CASE("Shared outcomes and lists keep their newest items, each once", "[shared]") {
  const ValkeyServer valkey;
  const SharingNode node{valkey.url()};
  const NoteKey list{sha256("list")};

  for (unsigned n = 0; n < 40; ++n) node->publish(alice, key_of(1), output_of(1, 10, n / 2));
  node->add_to_list(alice, list, {{"c", "b", "a"}}, 3);
  node->add_to_list(alice, list, {{"d", "b"}}, 3);

  const auto outcomes = node->outcomes(alice, key_of(1));
  CHECK(outcomes.size() == 16);
  CHECK(outcomes.back() == output_of(1, 10, 4).outcome);
  CHECK(node->list(alice, list) == std::vector<std::string>{"d", "b", "c"});
}

TEST_CASE("Damaged or misplaced bytes in Valkey are a miss", "[shared]") {
  const ValkeyServer valkey;
  const SharingNode node{valkey.url()};
  const auto names_of = [](unsigned number) {
    const JobOutput output = output_of(number);
    return std::array{"kiln1:b:alice:" + to_hex(output.products[0].record.blob),
                      "kiln1:r:alice:" + to_hex(output.outcome.handles[0]),
                      "kiln1:o:alice:" + to_hex(key_of(number))};
  };
  node->publish(alice, key_of(2), output_of(2));

  for (std::size_t part = 0; part < 3; ++part) {
    const std::string name = names_of(1).at(part);
    const std::vector<std::string> overwrite{part == 2 ? "LSET" : "SETRANGE", name,
                                             part == 2 ? "0" : "20", "damage"};
    for (const auto& damage : {overwrite, {"COPY", names_of(2).at(part), name, "REPLACE"}}) {
      CAPTURE(damage);
      REQUIRE(node.shares());
      valkey.command(damage);
      CHECK_FALSE(node.has(1));
    }
  }
}

TEST_CASE("A lease has one holder until it is released, however long that takes", "[shared]") {
  const ValkeyServer valkey;
  const SharingNode first{valkey.url(), 1s};
  const SharingNode second{valkey.url()};
  const std::string name = "kiln1:l:alice:" + to_hex(some_job);
  std::unique_ptr<SharedTier::Lease> lease;
  REQUIRE(eventually([&] {
    lease.reset();
    lease = first->try_lease(alice, some_job);
    return valkey.command({"PEXPIRE", name, "900000"}) == "1";
  }));

  CHECK_FALSE(second->try_lease(alice, some_job));
  CHECK(second->try_lease(bob, some_job));
  // A renewal sets the time back to a few seconds, which is all that a dead holder costs.
  CHECK(eventually([&] { return std::stol(valkey.command({"PTTL", name})) <= 5000; }));
  lease.reset();
  CHECK(eventually([&] { return second->try_lease(alice, some_job) != nullptr; }));
}

TEST_CASE("A holder who lost its lease leaves the next holder's alone", "[shared]") {
  const ValkeyServer valkey;
  const SharingNode node{valkey.url()};
  auto lost = node->try_lease(alice, some_job);
  valkey.command({"FLUSHALL"});
  const auto next = node->try_lease(alice, some_job);
  REQUIRE(next);

  lost.reset();

  CHECK_FALSE(node->try_lease(alice, some_job));
}

TEST_CASE("A node works alone while Valkey is dead or frozen, and shares again after", "[shared]") {
  const bool frozen = GENERATE(false, true);
  ValkeyServer valkey;
  SharingNode node{valkey.url(), 300ms};
  REQUIRE(eventually([&] { return node.shares(); }));

  frozen ? valkey.process().signal(SIGSTOP) : valkey.kill();

  CHECK(eventually([&] { return !node.shares(); }));
  CHECK(node.reported("works alone"));
  const auto lease = node->try_lease(alice, some_job);
  CHECK((lease && node->try_lease(alice, some_job)));

  frozen ? valkey.process().signal(SIGCONT) : valkey.restart();
  CHECK(eventually([&] { return node.shares(); }));
  CHECK(node.reported("available again"));
}

TEST_CASE("A full Valkey still serves what it has, and holds no job up", "[shared]") {
  const ValkeyServer valkey;
  SharingNode node{valkey.url()};
  REQUIRE(node.shares());

  valkey.command({"CONFIG", "SET", "maxmemory", "1"});
  node->publish(alice, key_of(2), output_of(2));

  CHECK(node.has(1));
  CHECK_FALSE(node.has(2));
  CHECK(node->try_lease(alice, some_job));
  CHECK(node.reported("OOM"));
  CHECK(node->is_reachable());
  CHECK_FALSE(node->is_sharing());

  valkey.command({"CONFIG", "SET", "maxmemory", "0"});
  CHECK(node.comes_to_share());
}

TEST_CASE("A replica, a Sentinel or a full server does not pass for sharing", "[shared]") {
  const std::string nowhere = std::to_string(free_port());
  using Flags = std::vector<std::string>;
  for (const auto& [flags, cause] :
       {std::pair{Flags{"--replicaof", "127.0.0.1", nowhere}, "READONLY"},
        {Flags{"--sentinel", "monitor", "main", "127.0.0.1", nowhere, "1"}, "valkey+sentinel://"},
        {Flags{"--maxmemory", "1"}, "OOM"},
        {Flags{"--min-replicas-to-write", "1"}, "NOREPLICAS"},
        {Flags{"--requirepass", "secret"}, "NOAUTH"},
        {Flags{"--cluster-enabled", "yes", "--cluster-port", nowhere}, "serves no slot"}}) {
    CAPTURE(cause);
    const ValkeyServer valkey{flags};

    SharingNode node{valkey.url()};

    CHECK_FALSE(node->is_sharing());
    CHECK_THAT(node.reports.text(), ContainsSubstring(cause));
  }
}

TEST_CASE("Several hosts that are no cluster are not taken for one", "[shared]") {
  const ValkeyServer first;
  const ValkeyServer second;

  SharingNode node{fmt::format("{},127.0.0.1:{}", first.url(), second.port())};

  CHECK_FALSE(node->is_sharing());
  CHECK_THAT(node.reports.text(), ContainsSubstring("not in a cluster"));
}

TEST_CASE("A node logs in as its user, and uses its database", "[shared]") {
  const ValkeyServer valkey{{"--user", "kiln", "on", ">secret", "~kiln1:*", "+@all"}};

  CHECK(SharingNode{fmt::format("valkey://kiln:secret@127.0.0.1:{}/3", valkey.port())}.shares());

  CHECK(valkey.command({"-n", "3", "KEYS", "kiln1:o:*"}) != "");
  CHECK(valkey.command({"DBSIZE"}) == "0");
}

TEST_CASE("A node sends no command that a sharding proxy refuses, such as HELLO", "[shared]") {
  const ValkeyServer valkey{{"--requirepass", "secret"}};
  const SharingNode node{fmt::format("valkey://:secret@127.0.0.1:{}", valkey.port())};
  const NoteKey list{sha256("list")};

  CHECK(node.shares());
  node->add_to_list(alice, list, {{"a"}}, 1);
  CHECK(node->list(alice, list).size() == 1);
  CHECK(node->try_lease(alice, some_job));
  node->publish(Heartbeat{.node = "first"});
  CHECK(node->heartbeats().value().size() == 1);
  node->forget_node("first");

  const std::string statistics = valkey.command({"--pass", "secret", "INFO", "commandstats"});
  std::vector<std::string> used;
  for (const std::string_view line : split(statistics, '\n')) {
    const std::string_view prefix = "cmdstat_";
    // The server itself runs CONFIG GET as it starts.
    if (!line.starts_with(prefix) || line.starts_with("cmdstat_config|get")) continue;
    used.emplace_back(line.substr(prefix.size(), line.find(':') - prefix.size()));
  }
  std::ranges::sort(used);
  // docs/valkey.md lists these. GET and DEL are a script's.
  CHECK(join(used, " ") ==
        "auth del eval expire get getex hdel hset hvals lpush lrange lrem ltrim mget pttl set "
        "strlen zadd zrange zremrangebyrank");
}

}  // namespace kiln::test
