#include "tests/fuzz/harness.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <random>

#include "tests/support/files.hpp"

namespace kiln::fuzz {

TEST_CASE("Parsers hold on what fuzzing found, and on damaged samples", "[fuzz]") {
  const Harness& harness = *GENERATE(from_range(all_harnesses));
  CAPTURE(harness.name);
  Seeds inputs = harness.seeds();
  std::error_code nothing_found;
  for (const auto& finding : std::filesystem::directory_iterator{
           test::case_path("findings") / harness.name, nothing_found}) {
    inputs.push_back(test::read(finding));
  }

  std::mt19937 random{1};
  for (const std::string& input : inputs) {
    CHECK_NOTHROW(harness.feed(input));
    for (int round = 0; round < 200 && !input.empty(); ++round) {
      std::string damaged = input;
      damaged[random() % damaged.size()] = static_cast<char>(random());
      if (round % 4 == 0) damaged.resize(random() % damaged.size());
      CAPTURE(quote(damaged));
      CHECK_NOTHROW(harness.feed(damaged));
    }
  }
}

}  // namespace kiln::fuzz
