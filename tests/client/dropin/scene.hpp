#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/base/text.hpp"
#include "tests/support/service.hpp"

namespace kiln::test {

using Environment = decltype(Command::environment);

/// program.c, as it is linked against the toolkit under test.
inline std::string program() {
  const std::string toolkit =
      std::getenv("KILN_TEST_TOOLKIT") ? toolkit_directory().filename() : "own";
  return bin_directory() / ("dropin-program-" + toolkit);
}

inline std::string kiln() {
  return bin_directory() / "kiln";
}

/// The library with a stem such as "libnvrtc", by its soname.
inline std::filesystem::path find_below(const std::filesystem::path& toolkit,
                                        std::string_view stem) {
  for (const auto& entry : std::filesystem::recursive_directory_iterator{toolkit}) {
    const std::string name = entry.path().filename();
    if (name == fmt::format("{}.so.12", stem) || name == fmt::format("{}.so.13", stem))
      return entry.path();
  }
  throw std::runtime_error{fmt::format("no {} in {}", stem, toolkit.string())};
}

/// One of the toolkits of toolkits.txt, such as "13.5".
inline std::filesystem::path other_toolkit(const std::string& version) {
  return source_directory() / (".env/cuda-" + version);
}

/// Kiln's library that goes by that soname of NVIDIA's.
inline std::string dropin_named(const std::filesystem::path& soname) {
  return bin_directory().parent_path() / "lib/kiln" / soname;
}

/// Runs `code` with the functions of plain_calls.py, and `arguments` as `args`.
inline std::vector<std::string> python(const std::string& code,
                                       std::vector<std::string> arguments = {}) {
  arguments.insert(arguments.begin(),
                   {source_directory() / ".env/tools/bin/python",
                    source_directory() / "tests/client/dropin/plain_calls.py", code});
  return arguments;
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
    if (!preload.empty()) words.insert(words.begin(), {"env", "LD_PRELOAD=" + preload});
    words.insert(words.begin(), {kiln(), "run", "--stats", "--"});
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
  std::string preload;  ///< If set, it takes the place of the LD_PRELOAD of `kiln run`.
};

}  // namespace kiln::test
