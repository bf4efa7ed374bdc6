// When headers are made, and what the service says of them.

#include "service/kinds/compile/pch_demand.hpp"
#include "tests/support/nvrtc/bare_nvrtc.hpp"

namespace kiln::test {
namespace {

using enum PchDemand::Capacity;

PchDemand::Lacking prefix(unsigned number) {
  return {KeyBuilder{}.add("prefix", std::to_string(number)).finish<PchKey>(), number == 0};
}

/// The jobs, counted from 1, at which a header is made.
std::vector<unsigned> makings(PchDemand::Capacity capacity, const auto& prefixes_of_job) {
  PchDemand demand;
  std::vector<unsigned> jobs;
  for (unsigned job = 1; job <= 16; ++job) {
    if (demand.count(prefixes_of_job(job), capacity)) jobs.push_back(job);
  }
  return jobs;
}

TEST_CASE("Headers that go unused are made ever more rarely", "[pch]") {
  const auto same = [](unsigned) { return std::array{prefix(1)}; };
  const auto each_new = [](unsigned job) { return std::array{prefix(job)}; };
  const auto empty = [](unsigned) { return std::array{prefix(0)}; };

  CHECK(makings(for_repeats, same) == std::vector<unsigned>{2, 6, 14});
  CHECK(makings(for_guesses, same) == std::vector<unsigned>{1, 5, 13});
  CHECK(makings(for_guesses, empty) == std::vector<unsigned>{2, 6, 14});
  CHECK(makings(for_guesses, each_new) == std::vector<unsigned>{1, 3, 7, 15});
  CHECK(makings(for_repeats, each_new).empty());
  CHECK(makings(none, same).empty());
}

TEST_CASE(
    "A prefix that kernels share comes before a guess, and a guess that is used earns the next",
    "[pch]") {
  PchDemand demand;
  REQUIRE(demand.count(std::array{prefix(2), prefix(1), prefix(0)}, for_guesses).value().is_guess);
  CHECK(demand.count(std::array{prefix(3), prefix(1), prefix(0)}, for_guesses).value().index == 1);

  demand.note_use(prefix(2).key, true);
  CHECK(demand.count(std::array{prefix(4), prefix(0)}, for_guesses).value().is_guess);
}

TEST_CASE("An idle service has a header for a prefix's second kernel, and says so", "[pch]") {
  const Kiln kiln;
  const Client client = kiln.newcomer();
  const auto use_of = [&](std::string_view value) {
    const auto artifact = client.compile({.source = storing(value, "\n#include <cuda_fp16.h>\n")});
    return client.precompiled_header(artifact.value().handle).value();
  };

  CHECK(use_of("1") == PrecompiledHeaderUse{.reason = "its prefix has no header yet"});
  REQUIRE(eventually([&] { return kiln.service.stat("pch_made") == 1; }));
  // The later ones each get a child that has read the header already.
  for (const char* value : {"2", "3", "4"}) {
    CHECK(use_of(value) == PrecompiledHeaderUse{.used = true, .lines = 2});
  }
  const CompileRequest last{.source = storing("5", "\n#include <cuda_fp16.h>\n")};
  CHECK(kiln.bytes(client.compile(last)) == compile_bare(last).bytes);
}

TEST_CASE("A compile without a header says why", "[pch]") {
  const CompileRequest request{.source = "#include <h.h>\n}\n",
                               .headers = {{"h.h", "namespace open {\n"}}};
  const Kiln kiln;
  kiln.offer_prefix(request);

  CHECK(kiln.header_use(request).reason == "NVRTC declines to precompile the prefix");
  CHECK(Kiln{{"--pch-memory", "0"}}.header_use(request).reason == "--pch-memory is 0");
}

}  // namespace
}  // namespace kiln::test
