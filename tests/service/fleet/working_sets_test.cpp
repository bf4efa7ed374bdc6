#include <thread>

#include "tests/support/flood.hpp"
#include "tests/support/marked_kernels.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/service.hpp"

namespace kiln::test {
namespace {

ClientSettings in_set(const Service& service, std::string name = "train") {
  ClientSettings settings = service.settings();
  settings.set = std::move(name);
  return settings;
}

/// For compiles and links, whatever their answer.
std::uint64_t requests_so_far(const Service& service) {
  return service.metric(R"(kiln_request_duration_seconds_count{route="/v1/compile"})") +
         service.metric(R"(kiln_request_duration_seconds_count{route="/v1/link"})");
}

Finished kiln_set(const Service& service, std::vector<std::string> words) {
  words.insert(words.begin(), {bin_directory() / "kiln", "set"});
  return run({words, {{"KILN_SERVER", service.address()}, {"KILN_TOKEN", service.token}}});
}

}  // namespace

TEST_CASE("A program's next start gets all its compiles and links in one request", "[sets]") {
  Service service;
  const MarkedKernels kernels;
  const auto started = std::chrono::steady_clock::now();
  CompileRequest warned = kernels.request(5);
  warned.source += "__global__ void idle() { int unused; }\n";
  warned.dependencies = true;
  const auto program = [&] {
    const Client client{in_set(service)};
    CHECK(kernels.faults(client, 0, 3) == "");
    const auto part = client.compile(kernels.request(4, Kind::ltoir)).value();
    CHECK(kernels.fault_in(client, client.link({.inputs = {part}}), 4) == "");
    return client.compile(warned).value();
  };
  const Artifact first = program();
  service.restart();
  // A client reuses what it has learnt of files that are no longer new.
  std::this_thread::sleep_until(started + std::chrono::milliseconds{2500});

  const Artifact second = program();

  CHECK(requests_so_far(service) == 0);
  CHECK(service.metric(R"(kiln_request_duration_seconds_count{route="/v1/sets/{name}/results"})") ==
        1);
  CHECK(second.cached);
  CHECK(second.handle == first.handle);
  CHECK_THAT(second.log, ContainsSubstring(warned.path));
  CHECK(second.log == first.log);
  CHECK(second.dependencies == std::vector<std::string>{kernels.directory() / "include/mark.h"});
}

TEST_CASE("A result joins a set on a hit too, and only the set that was named", "[sets]") {
  const Service service;
  const MarkedKernels kernels;
  REQUIRE(kernels.faults(service.settings(), 0, 2) == "");

  CHECK(kernels.faults(in_set(service, "one"), 0, 1) == "");
  CHECK(kernels.faults(in_set(service, "a/b ü"), 0, 2) == "");

  CHECK(kiln_set(service, {"list"}).out == "a/b ü: 2 results\none: 1 result\n");
  const auto refusal = error_of(Client{in_set(service, "two\nlines")}.compile(kernels.request(0)));
  CHECK_THAT(refusal.message, ContainsSubstring("cannot name a working set"));
}

TEST_CASE("A prefetched result is checked against the caller's headers", "[sets]") {
  const Service service;
  MarkedKernels kernels;
  // No scan foresees this include, and a file beside the source would take its place.
  CompileRequest computed = kernels.request(0);
  computed.source = "#define TEXT(x) #x\n#define NAMED(x) TEXT(x.h)\n#include NAMED(mark)\n" +
                    computed.source.substr(computed.source.find('\n'));
  const auto start = [&](const MarkedKernels& checkout, const CompileRequest& request) {
    const TempDir home;
    ClientSettings settings = in_set(service);
    settings.home = home.path();
    const Client client{settings};
    const std::uint64_t before = requests_so_far(service);
    CHECK(checkout.fault_in(client, client.compile(request), 0) == "");
    return requests_so_far(service) > before ? std::string{"asked"} : "prefetched";
  };
  CHECK(start(kernels, kernels.request(0)) == "asked");
  CHECK(start(kernels, computed) == "asked");

  const MarkedKernels elsewhere;
  CHECK(start(elsewhere, elsewhere.request(0)) == "prefetched");
  CHECK(start(kernels, computed) == "prefetched");

  kernels.set_mark("other");
  CHECK(start(kernels, kernels.request(0)) == "asked");
  CHECK(start(kernels, computed) == "asked");
  CHECK(start(elsewhere, elsewhere.request(0)) == "prefetched");

  kernels.set_mark("shadow");
  kernels.directory().write("mark.h", read(kernels.directory() / "include/mark.h"));
  kernels.directory().write("include/mark.h", "#define MARK \"other\"\n");
  CHECK(start(kernels, computed) == "asked");
}

TEST_CASE("An exported set warms a service that has never compiled", "[sets]") {
  const Service online;
  const Service offline;
  const MarkedKernels kernels;
  const TempDir files;
  REQUIRE(kernels.faults(in_set(online), 0, 2) == "");

  REQUIRE(kiln_set(online, {"export", "train", "-o", files / "train.set"}).status == 0);
  const std::string file = read(files / "train.set");
  const Finished cut =
      kiln_set(offline, {"import", files.write("cut.set", file.substr(0, file.size() - 1))});
  CHECK(cut.status == 1);
  CHECK_THAT(cut.err, ContainsSubstring("checksum"));
  CHECK(kiln_set(offline, {"list", "--json"}).out == "{\"sets\":[]}\n");
  CHECK(kiln_set(offline, {"import", files / "train.set"}).out == "train: 2 results\n");

  CHECK(kernels.faults(in_set(offline), 0, 2) == "");
  CHECK(requests_so_far(offline) == 0);
  CHECK(kernels.faults(offline.settings(), 0, 2) == "");
  CHECK(offline.stat("compiles") == 0);

  const Finished unknown = kiln_set(online, {"export", "trian", "-o", files / "none.set"});
  CHECK_THAT(unknown.err, ContainsSubstring("there is no working set \"trian\""));
  CHECK_FALSE(std::filesystem::exists(files / "none.set"));
}

TEST_CASE("A pinned set outlasts eviction until it is unpinned", "[sets]") {
  Service service{{"--cache-size", "1M"}};
  const MarkedKernels kernels;
  const auto compiles_after_flood = [&] {
    flood(service);
    service.restart();
    CHECK(kernels.faults(service.settings(), 0, 2) == "");
    return service.stat("compiles");
  };
  REQUIRE(kernels.faults(in_set(service), 0, 1) == "");
  REQUIRE(kernels.faults(service.settings(), 1, 2) == "");

  CHECK(kiln_set(service, {"pin", "train"}).out == "train: 1 result, pinned\n");
  CHECK(compiles_after_flood() == 1);
  CHECK(kiln_set(service, {"list"}).out == "train: 1 result, pinned\n");

  CHECK(kiln_set(service, {"unpin", "train"}).out == "train: 1 result\n");
  CHECK(compiles_after_flood() == 2);
}

TEST_CASE("Each role has its part of the sets, and no tenant sees another's", "[sets]") {
  const TempDir files;
  Service service{{"--tokens", files.write("tokens", R"(
    token-of-the-reader ours read
    token-of-the-builder ours compile
    token-of-the-admin ours admin
    token-of-the-stranger theirs admin)")}};
  const auto statuses = [&](const std::string& who) {
    service.token = "token-of-the-" + who;
    return std::vector{service.get("/v1/sets").status,
                       service.get("/v1/sets/train/results").status,
                       service.get("/v1/sets/train/export").status,
                       service.post("/v1/sets/train/pin", "").status,
                       service.post("/v1/sets/train/unpin", "").status,
                       service.post("/v1/sets", "").status};
  };
  service.token = "token-of-the-builder";
  REQUIRE(MarkedKernels{}.faults(in_set(service), 0, 1) == "");

  CHECK(statuses("reader") == std::vector{200, 403, 403, 403, 403, 403});
  CHECK(statuses("builder") == std::vector{200, 200, 200, 403, 403, 403});
  CHECK(statuses("admin") == std::vector{200, 200, 200, 200, 200, 422});
  CHECK(statuses("stranger") == std::vector{200, 200, 404, 404, 404, 422});
  CHECK(service.get("/v1/sets/train/results").body.empty());
  CHECK(kiln_set(service, {"list"}).out.empty());
}

}  // namespace kiln::test
