#include <catch2/generators/catch_generators.hpp>
#include <csignal>

#include "tests/client/nvcc/project.hpp"

namespace kiln::test {
namespace {

const std::array<fs::path, 2> roots{source_directory() / "core/include",
                                    source_directory() / "client/include"};

/// Has the compiler read every public header before the source.
Words with_all_headers(Words words) {
  for (const fs::path& root : roots) {
    words.push_back("-I" + root.native());
    for (const auto& header : fs::recursive_directory_iterator{root}) {
      if (header.is_regular_file()) words.insert(words.end(), {"-include", header.path()});
    }
  }
  return words;
}

const std::string strict_user = source_directory() / "tests/client/include/strict_user.cc";
const std::string strict_flags = "-fno-exceptions -fno-rtti -Wall -Wextra -Wshadow -Werror";

TEST_CASE("A C++17 program without exceptions uses Kiln, built by the host compiler or by nvcc",
          "[include]") {
  const Words compiler =
      GENERATE(words_of(KILN_CXX " -std=c++17 -Wpedantic " + strict_flags),
               Words{nvcc_toolkit() / "bin/nvcc", "-std=c++17", "-x", "cu", "-Werror=all-warnings",
                     "-ccbin", KILN_CXX, "-Xcompiler=" + join(words_of(strict_flags), ",")});
  const TempDir directory;
  const std::string libraries = bin_directory().parent_path() / "lib";
  const Finished compiled =
      run({with_all_headers(compiler + Words{"-c", strict_user}), {}, directory.path()});
  CAPTURE(compiler.front(), compiled.err);
  REQUIRE(compiled.status == 0);
  const Finished linked =
      run({{KILN_CXX, "strict_user.o", "-L" + libraries, "-Wl,-rpath," + libraries, "-lkiln",
            KILN_CUDART, "-pthread", "-ldl", "-lrt"},
           {},
           directory.path()});
  CAPTURE(linked.err);
  REQUIRE(linked.status == 0);

  const Service service;
  const Finished finished = run({{directory / "a.out"}, {{"KILN_SERVER", service.address()}}});
  CHECK(finished.status == 0);
  CHECK(finished.out == "_Z4fillIfLi256EEvPT_ 1\n");

  const Finished unchecked = run({{directory / "a.out", "unchecked"}, {}, directory.path()});
  CHECK(unchecked.status == 128 + SIGABRT);
  CHECK_THAT(unchecked.err, ContainsSubstring("kiln: ") && ContainsSubstring("nonsense"));
}

TEST_CASE("Flags that cannot work with libkiln are refused at compile time", "[include]") {
  const auto [flag, advice] = GENERATE(table<std::string, std::string>(
      {{"-D_GLIBCXX_USE_CXX11_ABI=0", "compile without -D_GLIBCXX_USE_CXX11_ABI=0"},
       {"-D_GLIBCXX_DEBUG", "compile without -D_GLIBCXX_DEBUG"},
       {"-std=c++14", "compile with -std=c++17"}}));
  const Finished finished =
      run({with_all_headers({KILN_CXX, flag, "-E", "-o", "/dev/null", strict_user})});
  CHECK(finished.status != 0);
  CHECK_THAT(finished.err, ContainsSubstring(advice));
}

}  // namespace
}  // namespace kiln::test
