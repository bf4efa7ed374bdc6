#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/support/service.hpp"

namespace kiln::test {

using Environment = decltype(Command::environment);

/// program.c, as it is linked against the toolkit under test.
inline std::string program() {
  const std::string toolkit =
      std::getenv("KILN_TEST_TOOLKIT") ? toolkit_directory().filename() : "own";
  return bin_directory() / ("dropin-program-" + toolkit);
}

inline Environment served_by(const Service& service) {
  return {{"KILN_SERVER", service.address()}};
}

/// A directory in which a program runs bare or under `kiln run`.
class Stage {
 public:
  using Words = std::vector<std::string>;

  Command bare(Words words, Environment environment = {}) const {
    environment.emplace("CUDA_CACHE_DISABLE", "1");
    return {std::move(words), std::move(environment), directory.path()};
  }

  /// Unless `environment` says otherwise, even a crowded machine does not make it fall back.
  Command under_kiln(Words words, Environment environment) const {
    words.insert(words.begin(), {bin_directory() / "kiln", "run", "--stats", "--"});
    environment.emplace("KILN_RUN_DEADLINE_MS", "180000");
    environment.emplace("KILN_HOME", directory / "home");
    return bare(std::move(words), std::move(environment));
  }

  /// Checks that the output is that of a bare run, and gives the text on stderr.
  std::string run_alike(const Words& words, const Environment& environment) const {
    const Finished expected = run(bare(words, environment));
    const Finished got = run(under_kiln(words, environment));
    INFO(expected.err << got.err);
    REQUIRE(expected.status == 0);
    CHECK(got.status == 0);
    CHECK(got.out == expected.out);
    return got.err;
  }

  TempDir directory;
};

}  // namespace kiln::test
