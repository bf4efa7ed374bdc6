// Kiln beside plain nvcc, in one directory.

#include <map>

#include "tests/client/nvcc/project.hpp"

namespace kiln::test {
namespace {

/// Takes the files out of the directory.
std::map<std::string, std::string> take_files(const fs::path& directory) {
  std::map<std::string, std::string> files;
  for (const auto& entry : fs::directory_iterator{directory}) {
    files[entry.path().filename()] = read(entry.path());
  }
  fs::remove_all(directory);
  fs::create_directory(directory);
  return files;
}

/// Checks that the two end alike, print the same and write the same bytes into `out`.
void check_alike(const Project& project, const Words& arguments) {
  INFO(join(arguments, " "));
  fs::create_directory(project.here / "out");
  const Finished expected = project.plain(arguments);
  const auto expected_files = take_files(project.here / "out");
  const Finished got = project.through_kiln(arguments);
  const auto files = take_files(project.here / "out");

  CHECK(got.status == expected.status);
  CHECK(got.out == expected.out);
  CHECK(got.err == expected.err);
  CHECK(files.size() == expected_files.size());
  for (const auto& [name, bytes] : expected_files) {
    INFO(name);
    CHECK((files.contains(name) && files.at(name) == bytes));
  }
  CHECK(fs::is_empty(project.directory / "tmp"));
}

std::string device_code_of(const Project& project, const std::string& object) {
  const Finished copied = project.run({KILN_OBJCOPY, "-O", "binary", "-j", ".nv_fatbin", "-j",
                                       "__nv_relfatbin", object, "device-code"});
  REQUIRE(copied.status == 0);
  return read(project.here / "device-code");
}

/// Counts the steps that fall back, which would be equal to nvcc's without proving anything.
struct Tally {
  explicit Tally(Project& project) : file{project.directory.write("tally", "")} {
    project.environment["KILN_RUN_TALLY"] = file;
  }
  void check_all_served() const {
    const std::string events = "\n" + read(file);
    CHECK(events.size() > 1);
    CHECK_THAT(events, !ContainsSubstring("\ns"));
  }
  fs::path file;
};

// Two plain runs differ by their temporary names, unless those are kept.
TEST_CASE("With --keep, an object and every intermediate file are nvcc's byte for byte", "[nvcc]") {
  Project project{GENERATE("12.9", "13.2")};
  project.write("options.rsp", "-DUNUSED=\"a b\"\n-lineinfo\n");
  const Tally tally{project};

  for (const char* mode : {"-c -arch=sm_90 -MD", "-dc -arch=sm_90 -G", "-c -arch=compute_90 -g",
                           "-c -arch=sm_90 --options-file options.rsp",
                           "-dc -gencode arch=compute_90,code=[sm_90,lto_90]",
                           "-cubin -arch=sm_90 -G", "-ptx -arch=sm_90 -lineinfo"}) {
    check_alike(project, words_of(mode) + words_of("k.cu -o out/k.out --keep --keep-dir out"));
  }
  tally.check_all_served();
}

TEST_CASE("An object has nvcc's device code, depfile and warnings, on a hit too", "[nvcc]") {
  Project project{GENERATE("12.9", "13.2")};
  const Tally tally{project};
  const Words arguments = words_of(GENERATE("-c -gencode arch=compute_80,code=sm_80 -gencode "
                                            "arch=compute_90,code=[sm_90,compute_90] -t 2",
                                            "-dc -dlto -arch=sm_90 -lineinfo")) +
                          words_of("k.cu -MD -o k.o");
  const Finished expected = project.plain(arguments);
  const std::string device_code = device_code_of(project, "k.o");
  const std::string depfile = read(project.here / "k.d");
  REQUIRE_THAT(expected.err, ContainsSubstring("k.cu(4): warning #177-D"));
  REQUIRE(device_code.size() > 1000);

  std::vector<std::uint64_t> steps;
  for (int round = 0; round < 2; ++round) {
    fs::remove(project.here / "k.o");
    fs::remove(project.here / "k.d");
    const Finished got = project.through_kiln(arguments);
    CHECK(got.status == 0);
    CHECK(got.err == expected.err);
    CHECK((device_code_of(project, "k.o") == device_code));
    CHECK(read(project.here / "k.d") == depfile);
    steps.push_back(project.service.stat("steps"));
  }
  CHECK(steps[0] > 0);
  CHECK(steps[1] == steps[0]);
  tally.check_all_served();
}

TEST_CASE("A lone cubin, PTX or fatbin that records no path is nvcc's byte for byte", "[nvcc]") {
  Project project{GENERATE("12.9", "13.2")};
  project.write("k.cu",
                "extern \"C\" __global__ void fill(float* x) { int unused; *x = sinf(*x); }\n");
  const Tally tally{project};

  for (const char* mode :
       {"-cubin -arch=sm_90 -split-compile=2", "-ptx -arch=sm_90", "-fatbin -arch=sm_90a"}) {
    check_alike(project, words_of(mode) + Words{project.here / "k.cu", "-o", "out/k.out"});
  }
  tally.check_all_served();
}

TEST_CASE("Commands that fail or have no steps end as nvcc's do", "[nvcc]") {
  const Project project{GENERATE("12.9", "13.2")};
  project.write("bad.cu", "__global__ void f() { undeclared(); }\n");

  for (const char* line :
       {"--version", "--help", "--no-such-option", "-c absent.cu", "-M k.cu",
        "-arch=sm_90 -c bad.cu -o out/bad.o", "-arch=sm_90 -ptx bad.cu -o out/bad.ptx",
        "-arch=sm_90 -c k.cu -o out/k.o -Werror all-warnings"}) {
    check_alike(project, words_of(line));
  }
  CHECK(project.run({kiln(), "nvcc", "--version"}).out == project.plain({"--version"}).out);
}

TEST_CASE("Unusual commands do what they do without Kiln", "[nvcc]") {
  const Project project;
  project.write("self.cu",
                "#ifndef AGAIN\n#define AGAIN\n#include __FILE__\n#else\n"
                "extern \"C\" __global__ void f() {}\n#endif\n");
  project.write("env.cpp",
                "#include <cstdlib>\nint main() { return !!std::getenv(\"LD_PRELOAD\"); }");

  check_alike(project, {"-ptx", "-arch=sm_90", project.here / "self.cu", "-o", "out/self.ptx"});
  check_alike(project, words_of("-ptx -arch=sm_90 self.cu -o -"));
  check_alike(project, words_of("-arch=sm_90 env.cpp --run"));
}

TEST_CASE("Several sources compile, device-link and link in one command", "[nvcc]") {
  Project project{GENERATE("12.9", "13.2")};
  project.write("main.cu", R"(#include <cstdio>
__device__ int seven();
__global__ void store(int* x) { *x = seven(); }
int main() { std::puts(__FILE__); })");
  project.write("seven.cu", "__device__ int seven() { return 7; }");
  const Tally tally{project};

  REQUIRE(project.through_kiln(words_of("-arch=sm_90 -rdc=true main.cu seven.cu -o main")).status ==
          0);

  CHECK(project.run({"./main"}).out == "main.cu\n");
  tally.check_all_served();
}

TEST_CASE("An edit that only the device's pass sees gives new code", "[nvcc]") {
  Project project;
  const Words arguments = words_of("-c -arch=sm_90 k.cu -o k.o");
  const auto code_with = [&](int factor) {
    project.write(
        "inc/factor.h",
        fmt::format("#ifdef __CUDA_ARCH__\n#define FACTOR {}\n#else\n#define FACTOR 1\n#endif\n",
                    factor));
    project.stats_of(arguments);
    return device_code_of(project, "k.o");
  };
  const std::string before = code_with(3);
  const std::string after = code_with(5);

  project.plain(arguments);
  CHECK((after != before));
  CHECK((after == device_code_of(project, "k.o")));
}

TEST_CASE("A cubin with line tables follows the time of its source, as nvcc's does", "[nvcc]") {
  Project project{"12.9"};
  const Words arguments = words_of("-cubin -arch=sm_90 -lineinfo k.cu -o out/k.cubin");
  check_alike(project, arguments);
  fs::last_write_time(project.here / "k.cu",
                      fs::file_time_type::clock::now() - std::chrono::hours{1});
  check_alike(project, arguments);
}

TEST_CASE("Under a link to the working directory, debug information is nvcc's", "[nvcc]") {
  Project project;
  fs::create_directory_symlink("a", project.directory / "link");
  project.environment["PWD"] = project.directory / "link";
  const Tally tally{project};

  check_alike(project, words_of("-ptx -arch=sm_90 -G k.cu -o out/k.ptx"));
  tally.check_all_served();
}

TEST_CASE("A step that needs more than its inputs runs locally, and says why", "[nvcc]") {
  Project project;
  project.serve_steps_only();
  const Words arguments = words_of("-ptx -arch=sm_90 -lineinfo k.cu -o out/k.ptx");

  SECTION("a source") {
    check_alike(project, arguments + Words{"--source-in-ptx"});
    CHECK_THAT(project.stats_of(arguments + Words{"--source-in-ptx"}),
               ContainsSubstring("ran locally: cicc") && ContainsSubstring("opens \"k.cu\""));
  }
  SECTION("a variable") {
    project.environment["LIBNVVM_DISABLE_CONCURRENT_API"] = "1";
    check_alike(project, arguments);
    CHECK_THAT(project.stats_of(arguments),
               ContainsSubstring("LIBNVVM_DISABLE_CONCURRENT_API is set"));
  }
}

}  // namespace
}  // namespace kiln::test
