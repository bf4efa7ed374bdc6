#include "tests/support/gpu.hpp"

#include <catch2/generators/catch_generators.hpp>

#include "tests/linker/bare_library.hpp"
#include "tests/linker/workbench.hpp"

namespace kiln::test {
namespace {

using Numbers = std::vector<int>;

/// What a kernel makes of the numbers, with a thread for each.
Numbers launch(const Library& library, std::string_view kernel, const Numbers& numbers) {
  const DeviceArray<int> array{numbers};
  library.kernel(kernel)->launch({.grid = 1, .block = numbers.size()}, array.data()).value();
  return array.read();
}

Numbers launch(const Workbench& bench, const Artifact& artifact, std::string_view kernel,
               const Numbers& numbers) {
  return launch(bench.client.load(artifact.handle).value(), kernel, numbers);
}

std::string multiplier(int factor) {
  return fmt::format(R"(extern "C" __device__ int twice(int x) {{ return {} * x; }})", factor);
}

constexpr int round_trips = 500;

}  // namespace

TEST_CASE("A three-stage chain, native or LTO, gives the right numbers", "[linker][gpu]") {
  require_gpu();
  const Workbench bench;
  if (bare_nvjitlink().version < Version{13, 1}) SKIP("-r needs CUDA 13.1");
  const Artifact linked = chain::link_in_stages(bench, GENERATE(Kind::cubin, Kind::ltoir));

  CHECK(launch(bench, linked, chain::kernel_name, {0, 1, 10, -5}) == Numbers{10, 16, 70, -20});
}

TEST_CASE("What was linked gives the right numbers", "[linker][gpu]") {
  require_gpu();
  const Workbench bench;
  const std::vector<CompileRequest> units{{.source = read_case("link/main.cu")},
                                          {.source = read_case("link/lib.cu")}};

  SECTION("from two sources") {
    CHECK(launch(bench, bench.client.build(units, {}).value(), "k", {21}) == Numbers{42});
  }
  SECTION("as a fatbin") {
    const auto fatbin = bench.client.build(
        units, {.options = {"-arch=sm_80", "-arch=sm_90", "-arch=sm_100", "-arch=sm_120"},
                .emit = Kind::fatbin});
    CHECK(launch(bench, fatbin.value(), "k", {21}) == Numbers{42});
  }
  SECTION("from a static library") {
    const auto linked = bench.link({made_by_nvcc(bench.version(), "libboth.a")});
    CHECK(launch(bench, linked.value(), "k", {21}) == Numbers{42});
  }
  SECTION("with a launch from the device") {
    const Kind kind = GENERATE(Kind::cubin, Kind::ltoir);
    const auto linked = bench.link({bench.fragment(kind, read_case("device_launch.cu"))});
    CHECK(launch(bench, linked.value(), "k", {0}) == Numbers{1});
  }
  SECTION("after pruning, with the global that the host asked to keep") {
    const auto pruned = bench.client.build({{.source = R"(
      __device__ int answer = 42, spare = 3;
      extern "C" __global__ void k(int* p) { *p += 1; })"}},
                                           {.keep_globals = Words{"answer"}});
    const Library library = bench.client.load(pruned->handle).value();

    CHECK(launch(library, "k", {1}) == Numbers{2});
    CHECK(read_from_device<int>(library.global("answer")->address, 1) == Numbers{42});
    CHECK(error_of(library.global("spare")).code == ErrorCode::not_found);
  }
}

// These two take minutes, so they run only when named. nvJitLink's own cache needs a driver.

TEST_CASE("The bare nvJitLink survives 500 incremental LTO round trips", "[.round-trips]") {
  require_gpu();
  const Workbench bench;
  const NvJitLinkApi api = bare_nvjitlink();
  if (api.version < Version{13, 3}) SKIP("-r -lto needs further options before 13.3");
  Words caching;
  SECTION("with its cache") {}
  SECTION("without it") {
    caching = {"-no-cache"};
  }
  const auto link = [&](Words options, Kind kind, const Words& modules) {
    options.emplace_back("-arch=sm_90");
    if (kind == Kind::ltoir) options.emplace_back("-lto");
    options.insert(options.end(), caching.begin(), caching.end());
    std::vector<LinkUnit> units;
    for (const std::string& module : modules) units.push_back({"module", kind, module});
    LinkAttempt attempt = run_nvjitlink(api, options, units);
    INFO(attempt.log);
    REQUIRE_FALSE(attempt.failed());
    return attempt;
  };

  // Ten programs in turn, so that the library's cache both misses and hits.
  const std::string kernel = bench.bytes(bench.fragment(Kind::ltoir, read_case("link/main.cu")));
  std::string cubin;
  for (int trip = 0; trip < round_trips; ++trip) {
    CAPTURE(caching, trip);
    const std::string function = bench.bytes(bench.fragment(Kind::ltoir, multiplier(trip % 10)));
    const LinkAttempt partial = link({"-r"}, Kind::ltoir, {kernel, function});
    cubin = api.ltoir.get ? link({}, Kind::ltoir, {partial.ltoir}).code
                          : link({}, Kind::cubin, {partial.code}).code;
  }
  CHECK(launch(load(cubin).value(), "k", {2}) == Numbers{18});
}

TEST_CASE("Kiln survives 500 incremental LTO round trips", "[.round-trips]") {
  require_gpu();
  const Workbench bench;
  const Artifact kernel = bench.fragment(Kind::ltoir, read_case("link/main.cu"));

  // Each is another program, so that none is a hit.
  Artifact whole;
  for (int trip = 1; trip <= round_trips; ++trip) {
    const auto partial =
        bench.link({kernel, bench.fragment(Kind::ltoir, multiplier(trip))}, {"-r"});
    whole = bench.link({partial.value()}).value();
  }
  CHECK(bench.service.stat("links") == 2 * round_trips);
  CHECK(launch(bench, whole, "k", {2}) == Numbers{2 * round_trips});
}

}  // namespace kiln::test
