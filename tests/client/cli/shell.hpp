#pragma once

#include <boost/json/parse.hpp>

#include "core/base/text.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/service.hpp"

namespace kiln::test {

using Words = std::vector<std::string>;

/// A working directory in which the real `kiln` talks to one service.
struct Shell {
  explicit Shell(std::string server) { environment["KILN_SERVER"] = std::move(server); }

  Finished run(Words words, std::string input = {}) const {
    return test::run({std::move(words), environment, directory.path(), std::move(input)});
  }

  Finished kiln(Words words, std::string input = {}) const {
    words.insert(words.begin(), bin_directory() / "kiln");
    return run(std::move(words), std::move(input));
  }

  /// The output of a `kiln` that must succeed, without its last line feed.
  std::string output(Words words, std::string input = {}) const {
    const Finished finished = kiln(std::move(words), std::move(input));
    INFO(finished.err);
    REQUIRE(finished.status == 0);
    return std::string{trim(finished.out)};
  }

  boost::json::object json(Words words, std::string input = {}) const {
    words.emplace_back("--json");
    return boost::json::parse(output(std::move(words), std::move(input))).as_object();
  }

  TempDir directory;
  decltype(Command::environment) environment{{"KILN_ARCH", "sm_90"}, {"KILN_RETRIES", "0"}};
};

inline std::string text_of(const boost::json::value& value) {
  return std::string{value.as_string()};
}

/// For commands that must not need a service.
inline const std::string no_service = "unix:/nonexistent/kiln.sock";

inline const std::string fill_source = "extern \"C\" __global__ void fill(int* x) { *x = 7; }\n";

}  // namespace kiln::test
