#include <atomic>
#include <catch2/generators/catch_generators.hpp>
#include <csignal>
#include <future>

#include "tests/support/cluster.hpp"
#include "tests/support/marked_kernels.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/valkey_cluster.hpp"

namespace kiln::test {
namespace {

constexpr unsigned crowd_kernels = 40;

/// Fifty clients, each of which asks for all the kernels, starting at one of the first five.
class Crowd {
 public:
  Crowd(const MarkedKernels& kernels, const ClientSettings& settings) {
    for (unsigned member = 0; member < 50; ++member) {
      members_.push_back(std::async(std::launch::async, [this, &kernels, settings, member] {
        const Client client{settings};
        std::string faults;
        for (unsigned step = 0; step < crowd_kernels; ++step, ++answers_) {
          const unsigned number = (member % 5 + step) % crowd_kernels;
          faults += kernels.faults(client, number, number + 1);
        }
        return faults;
      }));
    }
  }

  bool reaches(unsigned percent) const {
    return eventually([&] { return 100 * answers_ >= percent * members_.size() * crowd_kernels; });
  }

  std::string faults() {
    std::string all;
    for (auto& member : members_) all += member.get();
    return all;
  }

 private:
  std::atomic<std::size_t> answers_ = 0;
  std::vector<std::future<std::string>> members_;
};

CompileRequest endless() {
  return {.source = read_case("never_ends.cu"), .options = {"-arch=sm_90"}};
}

/// Whether the node has asked for a lease that another holds.
bool someone_waits(const Cluster& cluster) {
  return eventually([&] {
    const std::string stats = cluster.valkey.command({"INFO", "commandstats"});
    const std::string_view name = "cmdstat_pttl:calls=";
    const std::size_t at = stats.find(name);
    return at != std::string::npos && std::stoull(stats.substr(at + name.size())) > 4;
  });
}

}  // namespace

TEST_CASE("Three nodes behind nginx compile each kernel of fifty clients once", "[fleet]") {
  Cluster cluster{3};
  const MarkedKernels kernels;

  CHECK(Crowd{kernels, cluster.settings()}.faults() == "");

  CHECK(cluster.stat("compiles") == crowd_kernels);
  for (const Service& node : cluster.nodes) CHECK(node.stat("hits") > 0);
}

TEST_CASE("No request fails when a node and then Valkey are killed midway", "[fleet]") {
  Cluster cluster{3, {"--shared-timeout", "500ms"}};
  const MarkedKernels kernels;
  Crowd crowd{kernels, cluster.settings()};

  REQUIRE(crowd.reaches(15));
  cluster.nodes[0].kill();
  REQUIRE(crowd.reaches(50));
  cluster.valkey.kill();

  CHECK(crowd.faults() == "");
  CHECK(cluster.sees_valkey(false));
}

TEST_CASE("Three nodes over a Valkey Cluster compile each kernel once, and outlast a primary",
          "[fleet]") {
  ValkeyCluster valkey{ValkeyCluster::Replicas::one_each};
  Cluster cluster{3, {"--shared", valkey.url()}};
  MarkedKernels kernels;

  CHECK(Crowd{kernels, cluster.settings()}.faults() == "");
  CHECK(cluster.stat("compiles") == crowd_kernels);
  for (unsigned shard = 0; shard < ValkeyCluster::shards; ++shard) {
    CHECK(valkey.servers[shard].command({"KEYS", "kiln1:o:*"}) != "");
  }

  kernels.set_mark("second");
  Crowd crowd{kernels, cluster.settings()};
  REQUIRE(crowd.reaches(25));
  valkey.servers[0].kill();
  CHECK(cluster.sees_valkey(false));
  valkey.wait_for_failover();
  const auto shares = [](const Service& node) { return node.metric("kiln_shared_available") == 1; };
  CHECK(eventually([&] { return std::ranges::all_of(cluster.nodes, shares); },
                   std::chrono::seconds{10}));
  CHECK(crowd.faults() == "");

  kernels.set_mark("third");
  const std::uint64_t compiles = cluster.stat("compiles");
  for (const Service& node : cluster.nodes) CHECK(kernels.faults(node.settings(), 0, 10) == "");
  CHECK(cluster.stat("compiles") == compiles + 10);
}

TEST_CASE("What one node made, another serves, links and explains", "[fleet]") {
  Cluster cluster{2};
  MarkedKernels kernels;
  const Client first{cluster.nodes[0].settings()};
  const auto second = [&] { return Client{cluster.nodes[1].settings()}; };

  const auto cubin = first.compile(kernels.request(1));
  CHECK(kernels.fault_in(second(), cubin, 1) == "");

  const Artifact described = first.compile(kernels.request(2)).value();
  CHECK(second().inspect(described.handle).value().kernels == described.kernels);

  const LinkRequest link{.inputs = {first.compile(kernels.request(3, Kind::ltoir)).value()}};
  CHECK(kernels.fault_in(first, second().link(link), 3) == "");
  CHECK(first.link(link).value().cached);

  CHECK(kernels.faults(first, 4, 6) == "");
  CHECK(second().compile(kernels.request(4)).value().cached);
  CHECK(cluster.nodes[1].metric(R"(kiln_hits_total{tier="shared"})") == 1);
  CHECK(second().explain(kernels.request(5)).value().would_hit);

  const CompileRequest broken{.source = "oops", .options = {"-arch=sm_90"}};
  const Error error = error_of(first.compile(broken));
  CHECK(error_of(second().compile(broken)) == error);
  CHECK(cluster.nodes[1].stat("compiles") == 0);

  kernels.set_mark("edited");
  CHECK(kernels.faults(second(), 1, 2) == "");
  CHECK(cluster.nodes[1].stat("compiles") == 1);
}

TEST_CASE("Headers that one node was sent, no other asks for", "[fleet]") {
  Cluster cluster{2};
  const MarkedKernels kernels;
  const auto requests_for = [&](unsigned node, unsigned number) {
    CHECK(kernels.faults(cluster.nodes[node].settings(), number, number + 1) == "");
    return cluster.nodes[node].metric(
        R"(kiln_request_duration_seconds_count{route="/v1/compile"})");
  };

  CHECK(requests_for(0, 1) == 2);
  CHECK(requests_for(1, 2) == 1);
}

TEST_CASE("A node that waits for another keeps its worker free, and takes over if that dies",
          "[fleet]") {
  std::vector<std::future<Result<Artifact>>> callers;  // They end with the nodes.
  Cluster cluster{2, {"--workers", "1", "--shared-timeout", "1s"}};
  Service& holder = cluster.nodes[0];
  const Service& waiter = cluster.nodes[1];
  callers.push_back(Client{holder.settings()}.compile_async(endless()));
  std::string lease;
  REQUIRE(
      eventually([&] { return !(lease = cluster.valkey.command({"KEYS", "kiln1:l:*"})).empty(); }));
  const std::string owner = cluster.valkey.command({"GET", lease});
  callers.push_back(Client{waiter.settings()}.compile_async(endless()));
  REQUIRE(someone_waits(cluster));

  CHECK(MarkedKernels{}.faults(waiter.settings(), 0, 1) == "");
  holder.kill();

  CHECK(eventually([&] {
    const std::string heir = cluster.valkey.command({"GET", lease});
    return !heir.empty() && heir != owner && waiter.stat("running") == 1;
  }));
}

TEST_CASE("A job that never ends fails for the waiters on every node", "[fleet]") {
  Cluster cluster{2, {"--job-timeout", "1s"}};

  auto first = Client{cluster.nodes[0].settings()}.compile_async(endless());
  auto second = Client{cluster.nodes[1].settings()}.compile_async(endless());

  CHECK(error_of(first.get()).code == ErrorCode::job_timeout);
  CHECK(error_of(second.get()).code == ErrorCode::job_timeout);
  CHECK(cluster.valkey.command({"KEYS", "kiln1:o:*"}) == "");
}

TEST_CASE("A frozen, full or absent Valkey costs speed only", "[fleet]") {
  Cluster cluster{2, {"--shared-timeout", "500ms"}};
  const MarkedKernels kernels;
  const std::string trouble = GENERATE("frozen", "full", "absent");
  CAPTURE(trouble);
  if (trouble == "frozen") cluster.valkey.process().signal(SIGSTOP);
  if (trouble == "full") cluster.valkey.command({"CONFIG", "SET", "maxmemory", "1"});
  if (trouble == "absent") {
    cluster.valkey.kill();
    cluster.nodes[0].restart();
  }
  const Client client{cluster.settings()};

  CHECK(kernels.faults(client, 0, 2) == "");
  // The parts lie on different nodes, and neither can get the other's.
  LinkRequest link;
  for (unsigned number = 2; number < 5; ++number) {
    link.inputs.emplace_back(client.compile(kernels.request(number, Kind::ltoir)).value());
  }
  const auto linked = client.link(link);
  for (unsigned number = 2; number < 5; ++number)
    CHECK(kernels.fault_in(client, linked, number) == "");
  CHECK_THAT(cluster.nodes[0].log(), ContainsSubstring(trouble == "full" ? "OOM" : "works alone"));
  CHECK(cluster.sees_valkey(false));
}

TEST_CASE("A node takes results from a full Valkey, though its gauge is 0", "[fleet]") {
  Cluster cluster{2};
  const MarkedKernels kernels;
  REQUIRE(kernels.faults(cluster.nodes[0].settings(), 0, 1) == "");

  cluster.valkey.command({"CONFIG", "SET", "maxmemory", "1"});

  REQUIRE(cluster.sees_valkey(false));
  CHECK(kernels.faults(cluster.nodes[1].settings(), 0, 1) == "");
  CHECK(cluster.nodes[1].metric(R"(kiln_hits_total{tier="shared"})") == 1);
}

TEST_CASE("Hits from the disk do not wait for a slow Valkey", "[fleet]") {
  Cluster cluster{1, {"--shared-timeout", "1h"}};
  Service& node = cluster.nodes[0];
  const MarkedKernels kernels;
  REQUIRE(kernels.faults(node.settings(), 0, 1) == "");
  node.restart();  // So that the hit is not one from memory.

  cluster.valkey.process().signal(SIGSTOP);
  std::vector<std::future<Result<Artifact>>> misses;
  for (unsigned number = 1; number <= 24; ++number) {
    misses.push_back(Client{node.settings()}.compile_async(kernels.request(number)));
  }
  CHECK(eventually([&] { return node.stat("requests") > misses.size(); }));

  ClientSettings impatient = node.settings();
  impatient.reply_timeout = patience;
  CHECK(kernels.faults(impatient, 0, 1) == "");
  CHECK(node.stat("compiles") == 0);
  node.kill();
}

TEST_CASE("After Valkey restarts empty, a node shares again what it is asked for", "[fleet]") {
  Cluster cluster{2};
  const MarkedKernels kernels;
  REQUIRE(kernels.faults(cluster.nodes[0].settings(), 0, 1) == "");

  cluster.valkey.restart();
  cluster.nodes[0].restart();
  const auto hit = Client{cluster.nodes[0].settings()}.compile(kernels.request(0));

  const Client other{cluster.nodes[1].settings()};
  CHECK(eventually([&] { return kernels.fault_in(other, hit, 0).empty(); }));
  CHECK(kernels.faults(other, 0, 2) == "");
  CHECK(kernels.faults(cluster.nodes[0].settings(), 0, 2) == "");
  CHECK(cluster.stat("compiles") == 1);
}

TEST_CASE("Damaged bytes in Valkey are compiled again, and replaced", "[fleet]") {
  Cluster cluster{3};
  const MarkedKernels kernels;
  REQUIRE(kernels.faults(cluster.nodes[0].settings(), 0, 1) == "");

  const std::string blobs = cluster.valkey.command({"KEYS", "kiln1:b:*"});
  for (const std::string_view key : split(blobs, '\n')) {
    cluster.valkey.command({"SETRANGE", std::string{key}, "20", "damage"});
  }

  CHECK(kernels.faults(cluster.nodes[1].settings(), 0, 1) == "");
  CHECK(cluster.nodes[1].stat("compiles") == 1);
  CHECK(kernels.faults(cluster.nodes[2].settings(), 0, 1) == "");
  CHECK(cluster.nodes[2].stat("compiles") == 0);
}

TEST_CASE("A working set made on one node is prefetched from another", "[fleet][sets]") {
  Cluster cluster{2};
  const MarkedKernels kernels;
  const auto run_on = [&](const Service& node) {
    ClientSettings settings = node.settings();
    settings.set = "train";
    return kernels.faults(settings, 0, 3);
  };
  REQUIRE(run_on(cluster.nodes[0]) == "");
  cluster.nodes[0].stop();

  CHECK(run_on(cluster.nodes[1]) == "");

  CHECK(cluster.stat("hits") + cluster.stat("compiles") == 0);
}

TEST_CASE("Valkey's password is used and never logged", "[fleet]") {
  const ValkeyServer valkey{{"--requirepass", "open sesame"}};
  const std::string url = fmt::format("valkey://:open%20sesame@127.0.0.1:{}", valkey.port());
  Service node{{"--shared-timeout", "30s", "--log-level", "debug"}, {{"KILND_SHARED", url}}};

  CHECK(MarkedKernels{}.faults(node.settings(), 0, 1) == "");

  CHECK(valkey.command({"--pass", "open sesame", "KEYS", "kiln1:o:*"}) != "");
  CHECK_THAT(node.log(), !ContainsSubstring("sesame"));
}

TEST_CASE("kilnd takes a Sentinel's login and a client certificate", "[fleet]") {
  const TempDir directory;
  const std::string certificate = make_certificate(directory / "both");
  const std::string key = certificate + ".key";
  const ValkeyServer valkey{tls_flags(certificate, certificate)};
  auto flags = tls_flags(certificate, certificate);
  flags.insert(flags.end(),
               {"--user", "default", "off", "--user", "kiln", "on", ">sesame", "+@all",
                "--sentinel", "monitor", "main", "127.0.0.1", std::to_string(valkey.port()), "1"});
  const ValkeyServer sentinel{flags};

  Service node{{"--shared", fmt::format("valkeys+sentinel://localhost:{}/main", sentinel.port()),
                "--shared-ca", certificate, "--shared-cert", certificate, "--shared-key", key,
                "--shared-sentinel-user", "kiln", "--shared-timeout", "30s"},
               {{"KILND_SHARED_SENTINEL_PASSWORD", "sesame"}}};

  CHECK(MarkedKernels{}.faults(node.settings(), 0, 1) == "");
  CHECK(valkey.command({"KEYS", "kiln1:o:*"}) != "");
  CHECK(node.metric("kiln_shared_available") == 1);
  CHECK_THROWS_WITH((Service{{"--shared", "valkeys://localhost:1", "--shared-cert", certificate}}),
                    ContainsSubstring("--shared-cert and --shared-key go together"));
  CHECK_THROWS_WITH(
      (Service{{"--shared", valkey.url(), "--shared-cert", certificate, "--shared-key", key}}),
      ContainsSubstring("valkeys://"));
}

}  // namespace kiln::test
