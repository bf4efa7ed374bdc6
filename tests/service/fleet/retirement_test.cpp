// `kiln clear`, KILN_RECACHE and audits: what one node retires, no node serves.

#include <csignal>

#include "cache/sets/set_archive.hpp"
#include "tests/support/cluster.hpp"
#include "tests/support/faulty_nvrtc.hpp"
#include "tests/support/flood.hpp"
#include "tests/support/marked_kernels.hpp"
#include "tests/support/matchers.hpp"

namespace kiln::test {
namespace {

const MarkedKernels& kernels() {
  static const MarkedKernels shared;
  return shared;
}

Artifact compile(const ClientSettings& settings, unsigned number) {
  return Client{settings}.compile(kernels().request(number)).value();
}

Artifact compile(const Service& node, unsigned number) {
  return compile(node.settings(), number);
}

Finished clear(const Service& node) {
  return run({{bin_directory() / "kiln", "clear"},
              {{"KILN_SERVER", node.address()}, {"KILN_TOKEN", node.token}}});
}

Client recaching(const ClientSettings& settings) {
  ::setenv("KILN_RECACHE", "1", 1);
  const Client client{settings};
  ::unsetenv("KILN_RECACHE");
  return client;
}

ClientSettings in_set(const Service& service) {
  ClientSettings settings = service.settings();
  settings.set = "train";
  return settings;
}

TEST_CASE("kiln clear forgets one tenant's results, and keeps handles, pins and sets", "[clear]") {
  const TempDir disk;
  const std::string admin(32, '1');
  const std::string user(32, '2');
  const std::string other(32, '3');
  Service service{
      {"--cache-size", "1M", "--tokens",
       disk.write("tokens", fmt::format("{} one admin\n{} one compile\n{} other admin\n", admin,
                                        user, other))}};
  service.token = other;
  compile(service, 0);
  service.token = user;
  const Handle pinned = compile(in_set(service), 0).handle;
  compile(in_set(service), 1);
  CHECK(clear(service).status == 3);
  service.token = admin;
  REQUIRE(service.post("/v1/sets/train/pin", "").status == 200);
  CHECK(service.post("/v1/clear", R"({"tenant": "other"})").status == 400);
  REQUIRE(compile(in_set(service), 0).cached);

  CHECK(clear(service).out == "cleared the results of \"one\" on 1 node\n");

  CHECK(service.stat("results") == 3);  // The other tenant's, and the two that are pinned.
  CHECK_FALSE(compile(in_set(service), 0).cached);
  CHECK(compile(service, 0).cached);
  REQUIRE(clear(service).status == 0);  // That miss had the set replayed.
  service.restart();
  CHECK_FALSE(compile(in_set(service), 1).cached);
  CHECK_THAT(service.get("/v1/sets").body, ContainsSubstring(R"("results":2,"pinned":true)"));
  service.token = other;
  CHECK(compile(service, 0).cached);

  service.token = admin;
  flood(service);
  CHECK(Client{service.settings()}.bytes(pinned).has_value());
  CHECK((compile(service, 0).cached && compile(service, 1).cached));
}

TEST_CASE("A cleared result's handle stays pinned when others join its set", "[clear]") {
  const Service service{{"--cache-size", "1M"}};
  const Handle pinned = compile(in_set(service), 0).handle;
  REQUIRE(service.post("/v1/sets/train/pin", "").status == 200);
  REQUIRE(clear(service).status == 0);

  compile(in_set(service), 1);
  REQUIRE_THAT(service.get("/v1/sets").body, ContainsSubstring(R"("results":2)"));
  flood(service);

  CHECK(Client{service.settings()}.bytes(pinned).has_value());
  CHECK_FALSE(compile(service, 0).cached);
}

TEST_CASE("An export has no cleared result, and an import counts after a clear", "[clear]") {
  const Service service;
  compile(in_set(service), 0);
  const std::string before = service.get("/v1/sets/train/export").body;

  REQUIRE(clear(service).status == 0);

  CHECK(read_archive(service.get("/v1/sets/train/export").body).value().entries.empty());
  CHECK(service.post("/v1/sets", before).status == 200);
  CHECK(compile(service, 0).cached);
}

TEST_CASE("After kiln clear no node serves an old result, from memory, disk or Valkey", "[clear]") {
  Cluster cluster{3};
  auto& nodes = cluster.nodes;
  for (unsigned number = 0; number < 4; ++number) {
    for (const Service& node : nodes) compile(node, number);
  }
  compile(nodes[0], 4);
  REQUIRE(cluster.stat("compiles") == 5);
  nodes[2].stop();

  CHECK_THAT(clear(nodes[0]).out, ContainsSubstring("on 2 nodes"));

  CHECK_FALSE(compile(nodes[1], 0).cached);
  CHECK_FALSE(compile(nodes[1], 4).cached);
  CHECK_FALSE(compile(nodes[0], 1).cached);
  CHECK(compile(nodes[0], 0).cached);

  // A node that was away hears of it before it serves, also from a Valkey that forgot meanwhile.
  cluster.valkey.restart();
  REQUIRE(eventually([&] { return cluster.valkey.command({"EXISTS", "kiln1:retired"}) == "1"; }));
  nodes[2].restart();
  CHECK_FALSE(compile(nodes[2], 2).cached);
  CHECK(eventually([&] { return nodes[2].stat("results") == 1; }));
}

TEST_CASE("kiln clear fails if a node may not have heard, and the node follows later", "[clear]") {
  Cluster cluster{2, {"--shared-timeout", "5s"}};
  auto& nodes = cluster.nodes;
  compile(nodes[1], 0);
  Finished finished;

  SECTION("a frozen node") {
    nodes[1].process().signal(SIGSTOP);
    finished = clear(nodes[0]);
    nodes[1].process().signal(SIGCONT);
    CHECK_THAT(finished.err, ContainsSubstring(nodes[1].data_directory()));
  }
  SECTION("a frozen node that Valkey has forgotten") {
    REQUIRE(clear(nodes[0]).status == 0);
    compile(nodes[1], 0);
    nodes[1].process().signal(SIGSTOP);
    cluster.valkey.command({"FLUSHALL"});
    finished = clear(nodes[0]);
    nodes[1].process().signal(SIGCONT);
    CHECK_THAT(finished.err, ContainsSubstring(nodes[1].data_directory()));
  }
  SECTION("no Valkey") {
    cluster.valkey.kill();
    finished = clear(nodes[0]);
    cluster.valkey.restart();
    CHECK_THAT(finished.err, ContainsSubstring("Valkey does not answer"));
  }

  CHECK(finished.status == 3);
  CHECK(eventually([&] { return !compile(nodes[1], 0).cached; }));
}

TEST_CASE("KILN_RECACHE runs every job again, and leaves the results stored", "[recache]") {
  const Service service;
  const Client client{in_set(service)};
  CompileRequest request = kernels().request(0, Kind::ltoir);
  const Artifact part = client.compile(request).value();
  const Artifact whole = client.link({.inputs = {part}}).value();

  const Client again = recaching(in_set(service));
  CHECK_FALSE(again.compile(request).value().cached);
  CHECK(again.link({.inputs = {part}}).value().handle == whole.handle);
  CHECK(service.metric(R"(kiln_misses_total{reason="recache"})") == 2);

  CHECK(Client{service.settings()}.compile(request).value().cached);
  CHECK_FALSE(std::filesystem::exists(service.data_directory() / "retired"));
}

TEST_CASE("KILN_RECACHE replaces a wrong result on every node, in a pinned set too", "[recache]") {
  Cluster cluster{2, {"--cache-size", "1M", "--shared-timeout", "5s"}};
  auto& nodes = cluster.nodes;
  const Artifact right = compile(in_set(nodes[0]), 0);
  const Artifact wrong = compile(in_set(nodes[0]), 1);
  auto entries = read_archive(nodes[0].get("/v1/sets/train/export").body).value().entries;
  REQUIRE(entries.at(0).output.outcome.handles.at(0) == wrong.handle);
  ArchiveWriter forged{"train"};
  forged.add({entries.at(1).member, entries[0].output}).value();
  REQUIRE(clear(nodes[0]).status == 0);
  REQUIRE(nodes[0].post("/v1/sets", forged.finish()).status == 200);
  REQUIRE(nodes[0].post("/v1/sets/train/pin", "").status == 200);
  for (const Service& node : nodes) REQUIRE(compile(node, 0).handle == wrong.handle);

  CHECK(recaching(in_set(nodes[0])).compile(kernels().request(0)).value().handle == right.handle);

  CHECK(compile(in_set(nodes[0]), 0).handle == right.handle);
  CHECK(eventually([&] { return compile(nodes[1], 0).handle == right.handle; }));
  CHECK(cluster.stat("compiles") == 3);
  cluster.valkey.kill();
  flood(nodes[0]);
  CHECK(compile(nodes[0], 0).cached);
}

TEST_CASE("What an audit heals on one node is healed on the others", "[audit]") {
  Cluster cluster{2, {"--toolkit", faulty_nvrtc::toolkit()}};
  auto& nodes = cluster.nodes;
  const auto is_right = [](const Service& node, unsigned number) {
    return faulty_nvrtc::is_right(node, faulty_nvrtc::compile(node, number));
  };
  REQUIRE(faulty_nvrtc::precompile(nodes[0]));
  REQUIRE_FALSE(is_right(nodes[0], 3));
  std::ignore = is_right(nodes[1], 3);  // Whatever it is by now, this node has a copy.

  REQUIRE(eventually([&] { return nodes[0].stat("audit_differences") == 1; }));
  REQUIRE(
      eventually([&] { return std::filesystem::exists(nodes[1].data_directory() / "retired"); }));

  for (unsigned number = 3; number < 10; ++number) CHECK(is_right(nodes[1], number));
  CHECK(nodes[1].stat("compiles") == 6);
  CHECK(nodes[1].stat("pch_made") == 0);
}

}  // namespace
}  // namespace kiln::test
