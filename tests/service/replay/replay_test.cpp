#include <catch2/generators/catch_generators.hpp>

#include "core/base/codec.hpp"
#include "core/base/text.hpp"
#include "tests/support/faulty_nvrtc.hpp"
#include "tests/support/nvrtc/bare_nvrtc.hpp"

namespace kiln::test {
namespace {

/// Kernels that share one header, and have one each of their own.
struct Program {
  Program() {
    disk.write("common.h", "#define COMMON 1000\n");
    for (unsigned number = 0; number < 12; ++number) edit(number, number);
  }

  void edit(unsigned number, unsigned value) const {
    disk.write(fmt::format("{}.h", number), fmt::format("#define OWN {}\n", value));
  }

  CompileRequest kernel(unsigned number) const {
    const auto includes = fmt::format("#include <common.h>\n#include <{}.h>\n", number);
    return {.source = storing("COMMON + OWN", includes),
            .options = {"-I" + disk.path().string(), "-arch=" + arch},
            .emit = Kind::ptx};
  }

  static Client start(const Service& service) {
    ClientSettings settings = service.settings();
    settings.set = "train";
    return Client{settings};
  }

  /// Whether the kernel came without a job of its own. It must store `value`.
  bool ask(const Client& client, unsigned number, unsigned value) const {
    const Artifact artifact = client.compile(kernel(number)).value();
    CHECK_THAT(client.bytes(artifact.handle).value(),
               ContainsSubstring(fmt::format(" {};", value)) &&
                   ContainsSubstring(arch.substr(arch.find('_'))));
    return artifact.cached;
  }

  void run(const Service& service, unsigned kernels) const {
    const Client client = start(service);
    for (unsigned number = 0; number < kernels; ++number) ask(client, number, 1000 + number);
  }

  TempDir disk;
  std::string arch = "compute_90";
};

void clear(const Service& service) {
  REQUIRE(run({{bin_directory() / "kiln", "clear"}, {{"KILN_SERVER", service.address()}}}).status ==
          0);
}

bool comes_to_rest_after(const Service& service, std::uint64_t guesses) {
  return eventually(
             [&] { return service.stat("guesses") >= guesses && service.stat("running") == 0; }) &&
         service.stat("guesses") == guesses;
}

TEST_CASE("After one miss, a set's other kernels are compiled ahead of the program", "[replay]") {
  Service service;
  Program program;
  program.run(service, 4);
  CHECK(service.stat("guesses") == 0);
  service.restart();
  unsigned common = 1000;
  SECTION("a header was edited, and includes another") {
    program.disk.write("common.h", "#include \"added.h\"\n");
    program.disk.write("added.h", "#define COMMON 2000\n");
    common = 2000;
  }
  SECTION("the GPU is another") {
    program.arch = "compute_80";
  }
  SECTION("the results are gone") {
    clear(service);
  }

  const Client client = Program::start(service);
  CHECK_FALSE(program.ask(client, 0, common));
  REQUIRE(comes_to_rest_after(service, 3));

  for (unsigned number = 1; number < 4; ++number)
    CHECK(program.ask(client, number, common + number));
  CHECK(service.stat("compiles") == 4);
  CHECK(service.stat("guesses_used") == 3);
}

TEST_CASE("A program that keeps running has its set replayed after each edit", "[replay]") {
  const Service service;
  const Program program;
  program.run(service, 3);
  const Client client = Program::start(service);

  for (unsigned edit = 1; edit <= 3; ++edit) {
    const unsigned common = 1000 + 1000 * edit;
    program.disk.write("common.h", fmt::format("#define COMMON {}\n", common));
    CHECK_FALSE(program.ask(client, 0, common));
    REQUIRE(comes_to_rest_after(service, std::uint64_t{2} * edit));
    for (const unsigned number : {1, 2}) CHECK(program.ask(client, number, common + number));
  }
}

TEST_CASE("A set is replayed with another toolkit", "[replay]") {
  const Service service{{"--toolkit", toolkit_directory(), "--toolkit", faulty_nvrtc::toolkit(),
                         "--pch-memory", "0"}};
  const auto toolkits = decode<std::vector<protocol::ToolkitInfo>>(
                            service
                                .http({.target = "/v1/toolkits",
                                       .headers = {{"Accept", std::string{protocol::media_type}}}})
                                .body)
                            .value();
  const Program program;
  const auto start_with = [&](const protocol::ToolkitInfo& toolkit) {
    ClientSettings settings = service.settings();
    settings.set = "train";
    settings.toolkit = to_hex(toolkit.fingerprint);
    return Client{settings};
  };
  const Client first = start_with(toolkits.at(0));
  for (unsigned number = 0; number < 2; ++number) program.ask(first, number, 1000 + number);

  const Client second = start_with(toolkits.at(1));
  CHECK_FALSE(program.ask(second, 0, 1000));
  REQUIRE(comes_to_rest_after(service, 1));
  CHECK(program.ask(second, 1, 1001));
}

TEST_CASE("A guess never stands in for a header that the service has not seen", "[replay]") {
  const Service service;
  const Program program;
  program.run(service, 3);
  clear(service);
  program.edit(1, 500);

  const Client client = Program::start(service);
  program.ask(client, 0, 1000);
  if (GENERATE(false, true)) REQUIRE(comes_to_rest_after(service, 2));

  CHECK_FALSE(program.ask(client, 1, 1500));
  CHECK(service.stat("guesses_used") == 0);
}

TEST_CASE("A program that keeps up with its replay has each kernel compiled once", "[replay]") {
  Service service;
  const Program program;
  program.run(service, 12);
  service.restart();
  clear(service);

  program.run(service, 12);

  REQUIRE(eventually([&] { return service.stat("running") == 0; }));
  CHECK(service.stat("compiles") == 12);
  CHECK(service.stat("guesses") > 0);
  CHECK(service.stat("guesses_used") == service.stat("guesses"));
}

TEST_CASE("A replay stops at two unused guesses for each worker", "[replay]") {
  const Service service;
  const Program program;
  program.run(service, 12);
  clear(service);

  program.run(service, 1);

  CHECK(comes_to_rest_after(service, 4));
}

TEST_CASE("A guess gives way to a caller", "[replay]") {
  // Its second kernel ends only from a precompiled header, which a restart loses.
  Service service{{"--toolkit", faulty_nvrtc::toolkit(), "--workers", "1"}};
  REQUIRE(faulty_nvrtc::precompile(service));
  const CompileRequest first{.source = storing("1"), .options = {"-arch=sm_90"}};
  CompileRequest endless = faulty_nvrtc::kernel(3);
  endless.source += "// ENDLESS\n";
  for (const auto& request : {first, endless}) Program::start(service).compile(request).value();
  service.restart();
  clear(service);
  Program::start(service).compile(first).value();
  const auto has_work = [&] { return service.stat("running") == 1; };
  REQUIRE(eventually(has_work));

  CHECK(Client{service.settings()}.compile(variant_of(first)));

  CHECK(eventually(has_work));
  CHECK(service.stat("worker_deaths") == 0);
  CHECK(service.stat("compiles") == 2);
}

}  // namespace
}  // namespace kiln::test
