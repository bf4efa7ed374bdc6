#pragma once

#include <catch2/generators/catch_generators.hpp>
#include <csignal>

#include "core/base/text.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/process_tree.hpp"
#include "tests/support/service.hpp"

namespace kiln::test {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;
using Environment = decltype(Command::environment);

/// One of tools/env/nvcc-*.txt, unless KILN_TEST_NVCC names another toolkit.
inline fs::path nvcc_toolkit(const std::string& version = "13.2") {
  const char* chosen = std::getenv("KILN_TEST_NVCC");
  return chosen ? fs::path{chosen} : source_directory() / (".env/nvcc-" + version);
}

inline std::string kiln() {
  return bin_directory() / "kiln";
}

inline Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Words words_of(std::string_view line) {
  const auto words = split(line, ' ');
  return {words.begin(), words.end()};
}

/// It has a private function, an assertion, a warning and host code.
inline const std::string kernel_source = R"(#include <cassert>
#include "inc/factor.h"
namespace { __device__ __noinline__ int scaled(int x) { return x * FACTOR; } }
__global__ void scale(int* x) { int unused; assert(x); *x = scaled(*x); }
int main() { scale<<<1, 1>>>(nullptr); }
)";

/// Takes cicc long enough for a test to stop it.
inline const std::string slow_source =
    R"(constexpr long spin(long n) { long sum = 0; for (long i = 0; i < n; ++i) sum += i; return sum; }
template <int N> struct Slow { static constexpr long value = spin(20000 + N) + Slow<N - 1>::value; };
template <> struct Slow<0> { static constexpr long value = 0; };
__global__ void f(long* x) { *x = Slow<DEPTH>::value; }
)";

/// nvcc names an object's source after its own process id, as in tmpxft_00004112_00000000-6_k.cpp.
inline std::string without_process_id(std::string object) {
  constexpr std::string_view start = "tmpxft_";
  for (std::size_t at = 0; (at = object.find(start, at)) != std::string::npos;) {
    at += start.size();
    object.replace(at, 8, 8, '0');
  }
  return object;
}

/// Directories with k.cu in them, and a service that has one real nvcc and no NVRTC.
struct Project {
  explicit Project(const std::string& version = "13.2", const Words& flags = {})
      : toolkit{nvcc_toolkit(version)}, service{Words{"--toolkit", toolkit} + flags} {
    if (!std::getenv("KILN_TEST_NVCC")) environment["NVCC_CCBIN"] = KILN_CXX;
    fs::create_directory(directory / "tmp");
    check_out("a");
  }

  /// Makes a copy of the sources, in which the next commands run.
  void check_out(const std::string& name) {
    directory.write(name + "/k.cu", kernel_source);
    directory.write(name + "/inc/factor.h", "#define FACTOR 3\n");
    here = directory / name;
  }
  void write(const std::string& name, std::string_view text) const {
    directory.write((here / name).native(), text);
  }

  /// Reads and removes a file.
  std::string take(const std::string& name) const {
    std::string bytes = read(here / name);
    fs::remove(here / name);
    return bytes;
  }
  void serve_steps_only() { environment["KILN_WHOLE_COMMANDS"] = "off"; }

  Command command(Words words) const { return {std::move(words), environment, here}; }
  Finished run(Words words) const { return test::run(command(std::move(words))); }
  Finished plain(const Words& arguments) const { return run(Words{nvcc} + arguments); }
  Finished through_kiln(const Words& arguments) const {
    return run(Words{kiln(), nvcc} + arguments);
  }

  /// The last lines of a command that must succeed, in which Kiln counts its steps.
  std::string stats_of(const Words& arguments) const {
    const Finished finished = run(Words{kiln(), "nvcc", "--stats"} + arguments);
    INFO(finished.err);
    REQUIRE(finished.status == 0);
    return finished.err.substr(finished.err.find("kiln: "));
  }

  /// Whether a command that must succeed is a hit as a whole.
  bool hits(const Words& arguments) const {
    const std::uint64_t before = service.stat("command_hits");
    UNSCOPED_INFO(stats_of(arguments));
    return service.stat("command_hits") > before;
  }
  std::string explain(const Words& arguments) const {
    return run(Words{kiln(), "explain", "nvcc"} + arguments).out;
  }

  /// Waits until the service runs cicc, and stops that process. A child that was stopped before
  /// its `exec` would hold up the thread that started it.
  pid_t stop_cicc() const {
    pid_t cicc = 0;
    REQUIRE(eventually([&] {
      for (const pid_t child : children_of(service.pid())) {
        const auto name = read_file(fmt::format("/proc/{}/comm", child));
        if (name && *name == "cicc\n") cicc = child;
      }
      return cicc != 0;
    }));
    ::kill(cicc, SIGSTOP);
    return cicc;
  }

  const TempDir directory;
  const fs::path toolkit;
  const std::string nvcc = toolkit / "bin/nvcc";
  Service service;
  fs::path here;
  Environment environment{{"KILN_SERVER", service.address()},
                          {"KILN_NVCC", nvcc},
                          {"KILN_LOCAL_DIR", directory / "local"},
                          {"KILN_HOME", directory / "home"},
                          {"TMPDIR", directory / "tmp"}};
};

}  // namespace kiln::test
