// The one line that a user changes.

#include "tests/client/nvcc/project.hpp"

namespace kiln::test {
namespace {

std::string nvcc_link() {
  return bin_directory().parent_path() / "lib/kiln/bin/nvcc";
}

TEST_CASE("CMake builds through Kiln as its launcher or as its compiler", "[nvcc]") {
  Project project;
  const Words choice =
      GENERATE(Words{"-DCMAKE_CUDA_COMPILER=" + nvcc_toolkit().native() + "/bin/nvcc",
                     "-DCMAKE_CUDA_COMPILER_LAUNCHER=" + kiln()},
               Words{"-DCMAKE_CUDA_COMPILER=" + nvcc_link()});
  std::vector<std::uint64_t> steps;
  std::vector<std::uint64_t> whole_hits;
  for (const char* name : {"a", "b"}) {
    project.check_out(name);
    project.write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.25)
project(Scale CUDA)
add_executable(scale k.cu)
set_target_properties(scale PROPERTIES CUDA_SEPARABLE_COMPILATION ON))");
    project.environment["KILN_PREFIX_MAP"] = project.here.native() + "=.";
    const Finished configured =
        project.run(Words{KILN_CMAKE, "-B", "build", "-G", KILN_GENERATOR,
                          fmt::format("-DCMAKE_MAKE_PROGRAM={}", KILN_MAKE_PROGRAM),
                          fmt::format("-DCMAKE_CUDA_HOST_COMPILER={}", KILN_CXX),
                          "-DCMAKE_CUDA_ARCHITECTURES=90"} +
                    choice);
    INFO(configured.out << configured.err);
    REQUIRE(configured.status == 0);
    const std::uint64_t before = project.service.stat("steps");
    const std::uint64_t hits_before = project.service.stat("command_hits");
    const Finished built = project.run({KILN_CMAKE, "--build", "build"});
    INFO(built.out << built.err);
    REQUIRE(built.status == 0);
    steps.push_back(project.service.stat("steps") - before);
    whole_hits.push_back(project.service.stat("command_hits") - hits_before);
  }
  CHECK(steps == std::vector<std::uint64_t>{3, 0});
  CHECK(whole_hits == std::vector<std::uint64_t>{0, 1});
}

TEST_CASE("kiln run serves whichever nvcc the program starts, and leaves its toolkit as it is",
          "[nvcc]") {
  Project project{"12.9"};
  project.environment.erase("KILN_NVCC");
  project.environment["NVCC"] = project.nvcc;
  project.environment["PATH"] = nvcc_toolkit("13.2").native() + "/bin:/usr/bin:/bin";
  const Words script{
      "sh", "-c",
      "$NVCC -ptx -arch=sm_90 k.cu && command -v nvcc && env | grep -i 'nvcc\\|cuda' | sort"};

  const Finished got = project.run(Words{kiln(), "run", "--stats", "--"} + script);

  CHECK_THAT(got.err, ContainsSubstring("0 hits, 1 compile, 0 fallbacks"));
  CHECK(got.out == project.run(script).out);
  CHECK_THAT(read(project.here / "k.ptx"), ContainsSubstring("release 12.9"));
}

TEST_CASE("Kiln finds the real nvcc behind its own link and behind wrappers", "[nvcc]") {
  Project project;
  project.environment.erase("KILN_NVCC");
  fs::path first = fs::path{nvcc_link()}.parent_path();
  std::string wrapper;
  SECTION("its link") {}
  SECTION("a script that calls nvcc") {
    wrapper = project.nvcc;
  }
  SECTION("a script that calls Kiln") {
    wrapper = kiln() + " nvcc";
  }
  if (!wrapper.empty()) {
    first = project.directory / "wrapper";
    fs::permissions(project.directory.write("wrapper/nvcc",
                                            fmt::format("#!/bin/sh\nexec {} \"$@\"\n", wrapper)),
                    fs::perms::owner_all);
  }
  project.environment["PATH"] =
      fmt::format("{}:{}/bin:/usr/bin:/bin", first.native(), project.toolkit.native());

  CHECK_THAT(project.stats_of(words_of("-ptx -arch=sm_90 k.cu")),
             ContainsSubstring("2 compiles, 0 fallbacks"));
}

TEST_CASE("A missing nvcc is named", "[nvcc]") {
  const Finished failed =
      run({{kiln(), "nvcc", "--version"}, {{"KILN_NVCC", "/nonexistent/nvcc"}}});
  CHECK(failed.status == 2);
  CHECK_THAT(failed.err, ContainsSubstring("KILN_NVCC is \"/nonexistent/nvcc\""));
}

TEST_CASE("kiln compile points to kiln nvcc for host code and for nvcc's options", "[nvcc]") {
  const Service service;
  const auto errors_of = [&](const std::string& source, const char* options = "") {
    return run({Words{kiln(), "compile", "-", "-arch=sm_90"} + words_of(options),
                {{"KILN_SERVER", service.address()}},
                {},
                source})
        .err;
  };
  const auto advice = ContainsSubstring("use `kiln nvcc`");

  CHECK_THAT(errors_of("int main() { return 0; }"), advice);
  CHECK_THAT(errors_of("#include <iostream>"), advice);
  CHECK_THAT(errors_of("__global__ void f() {}", "-c"), advice);
  CHECK_THAT(errors_of("__global__ void f() {}", "-gencode arch=compute_90,code=sm_90"), advice);
  CHECK_THAT(errors_of("#include \"mine.h\""), !advice);
  CHECK_THAT(errors_of("__global__ void f() { g(); }"), !advice);
}

}  // namespace
}  // namespace kiln::test
