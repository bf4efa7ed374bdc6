// Sharing results between directories.

#include <set>

#include "client/nvcc/line_markers.hpp"
#include "tests/client/nvcc/project.hpp"

namespace kiln::test {
namespace {

/// The names of the anonymous namespaces in the file, which hold module ids.
std::set<std::string> private_namespaces(const std::string& bytes) {
  std::set<std::string> names;
  const std::string start = "_GLOBAL__N__";
  for (auto at = bytes.find(start); at != std::string::npos; at = bytes.find(start, at + 1)) {
    names.insert(bytes.substr(at, start.size() + 8));
  }
  return names;
}

TEST_CASE("With a prefix map, another checkout runs no step and keeps its own paths", "[nvcc]") {
  Project project{GENERATE("12.9", "13.2")};
  project.serve_steps_only();
  const Words mode =
      words_of(GENERATE("-c -G -g", "-dc -lineinfo -gencode arch=compute_90,code=[sm_90,lto_90]"));
  std::vector<std::uint64_t> steps;

  for (const char* name : {"a", "b é, 'x'"}) {
    project.check_out(name);
    const std::string source = project.here / "k.cu";
    project.environment["KILN_PREFIX_MAP"] = project.here.native() + "=/project";
    const Finished built =
        project.run(Words{kiln(), "nvcc", "--stats", "-arch=sm_90", "-MD", source} + mode);
    INFO(built.err);
    REQUIRE(built.status == 0);
    steps.push_back(project.service.stat("steps"));

    CHECK_THAT(built.err,
               ContainsSubstring(source + "(4): warning") && ContainsSubstring(" 0 fallbacks"));
    CHECK_THAT(read(project.here / "k.d"),
               ContainsSubstring(project.directory.path()) && !ContainsSubstring("/project"));
    CHECK(read(project.here / "k.o").find(project.directory.path()) == std::string::npos);
  }
  CHECK(steps[1] == steps[0]);
}

TEST_CASE("A relocatable object hits wherever it is written", "[nvcc]") {
  Project project;
  project.serve_steps_only();
  const Words compile = words_of("-dc -arch=sm_90 k.cu -o");
  project.stats_of(compile + Words{project.directory.write("build1/k.o", "")});
  CHECK_THAT(project.stats_of(compile + Words{project.directory.write("build2/k.o", "")}),
             ContainsSubstring("3 hits, 0 compiles"));
}

TEST_CASE("A prefix map renames __FILE__ and debug information, and no other text", "[nvcc]") {
  Project project;
  const std::string root = project.here;
  project.write("k.cu", fmt::format(R"cu(__device__ char file[] = __FILE__;
__device__ char text[] = R"(
# 1 "{0}/k.cu"
)";
#include <cstdio>
int main() {{ std::puts(__FILE__); std::puts("{0}/data"); std::puts(R"x(
# 1 "{0}/k.cu")x"); }})cu",
                                    root));
  project.environment["KILN_PREFIX_MAP"] = root + "=/project";

  project.stats_of({"-arch=sm_90", root + "/k.cu", "-o", "main"});
  project.stats_of({"-arch=sm_90", "-ptx", "-G", root + "/k.cu"});

  CHECK(project.run({"./main"}).out ==
        fmt::format("/project/k.cu\n{0}/data\n\n# 1 \"{0}/k.cu\"\n", root));
  CHECK_THAT(read(project.here / "k.ptx"),
             ContainsSubstring("\"/project/k.cu\"") && ContainsSubstring("file[14]") &&
                 ContainsSubstring(fmt::format("text[{}]", root.size() + 14)));
}

TEST_CASE("A host error under a prefix map names the caller's file", "[nvcc]") {
  Project project;
  const std::string source = "é x/é.cu";
  project.write(
      source, "#pragma GCC diagnostic error \"-Wunused-parameter\"\nint f(int x) { return 0; }\n");
  project.environment["KILN_PREFIX_MAP"] = project.here.native() + "=.";
  const Words arguments{"-arch=sm_90", "-c", project.here / source};

  const Finished got = project.through_kiln(arguments);

  CHECK(got.status != 0);
  CHECK(got.err == project.plain(arguments).err);
}

TEST_CASE("A JIT's kernel hits in any directory, unasked", "[nvcc]") {
  Project project{GENERATE("12.9", "13.2")};
  project.serve_steps_only();
  std::vector<std::string> cubins;
  for (const char* name : {"tmp1", "deeper/tmp2"}) {
    project.check_out(name);
    const fs::path output = project.here / (std::string{project.here.filename()} + ".cubin");
    project.stats_of(
        {"-cubin", "-arch=sm_90", project.here / "k.cu", "-I", project.here / "inc", "-o", output});
    cubins.push_back(read(output));
  }
  project.here = project.directory.path();
  project.stats_of(words_of("-cubin -arch=sm_90 tmp1/k.cu -I tmp1/inc"));
  CHECK(project.service.stat("steps") == 2);
  CHECK((cubins[0] == cubins[1]));
  CHECK(cubins[0].find("/kiln/source/k.cu") != std::string::npos);
}

TEST_CASE("A host compiler that cannot rename files still builds, under the real paths", "[nvcc]") {
  Project project;
  project.write("old-g++",
                "#!/bin/sh\ncase \"$*\" in *prefix-map* | *@/*) exit 1 ;; esac\nexec " KILN_CXX
                " \"$@\"\n");
  fs::permissions(project.here / "old-g++", fs::perms::owner_all);

  CHECK_THAT(
      project.stats_of({"-cubin", "-arch=sm_90", "-ccbin", "./old-g++", project.here / "k.cu"}),
      ContainsSubstring("2 compiles, 0 fallbacks"));
  CHECK(read(project.here / "k.cubin").find(project.here / "k.cu") != std::string::npos);
}

// They define nothing external, and differ only in a header that one architecture's pass includes.
TEST_CASE("Two projects' k.cu with equal mapped paths keep their private functions", "[nvcc]") {
  Project project{GENERATE("12.9", "13.2")};
  const Words targets =
      words_of("-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90");
  for (const auto& [name, value] : {std::pair{"a", 0x11111111}, {"b", 0x22222222}}) {
    project.check_out(name);
    project.write("value.h", fmt::format("#define VALUE {}\n", value));
    project.write("k.cu", R"(#if __CUDA_ARCH__ == 900
#include "value.h"
#else
#define VALUE 0
#endif
namespace {
template <int> __device__ __noinline__ int value() { return VALUE; }
__global__ void store(int* x) { *x = value<0>(); }
struct Launch { Launch() { store<<<1, 1>>>(nullptr); } } launch;
})");
    project.environment["KILN_PREFIX_MAP"] = project.here.native() + "=/project";
    CHECK_THAT(project.stats_of(targets + Words{"-dc", "-no-compress", project.here / "k.cu"}),
               ContainsSubstring(" 0 fallbacks"));
  }

  const auto of_a = private_namespaces(read(project.directory / "a/k.o"));
  const auto of_b = private_namespaces(read(project.directory / "b/k.o"));
  REQUIRE(of_a.size() == 1);
  CHECK(of_a != of_b);
  REQUIRE(
      project.plain(words_of("-dlink -cubin -arch=sm_90 ../a/k.o ../b/k.o -o both.cubin")).status ==
      0);
  const std::string both = read(project.here / "both.cubin");
  CHECK(both.find("\x11\x11\x11\x11") != std::string::npos);
  CHECK(both.find("\x22\x22\x22\x22") != std::string::npos);
}

TEST_CASE("Lone units of one name get module ids of their own", "[nvcc]") {
  Project project;
  project.stats_of(words_of("-ptx -arch=sm_90 k.cu"));
  project.check_out("b");
  project.write("inc/factor.h", "#define FACTOR 5\n");
  project.stats_of(words_of("-ptx -arch=sm_90 k.cu"));

  const auto of_a = private_namespaces(read(project.directory / "a/k.ptx"));
  REQUIRE(of_a.size() == 1);
  CHECK(of_a != private_namespaces(read(project.directory / "b/k.ptx")));
}

TEST_CASE("Without a map, one source built twice with other macros gets two module ids", "[nvcc]") {
  Project project;
  project.write(
      "k.cu",
      "namespace { __global__ void f(int* x) {\n#ifdef __CUDA_ARCH__\n*x = V;\n#endif\n}\n"
      "struct L { L() { f<<<1, 1>>>(nullptr); } } l; }\n");
  project.write("other.cu", "\n");
  const Words sources = words_of(GENERATE("k.cu", "k.cu other.cu"));
  for (const std::string value : {"0x11111111", "0x22222222"}) {
    project.write("options", "-DV=" + value);
    project.stats_of(words_of("-dc -arch=sm_90 -optf options") + sources);
    fs::rename(project.here / "k.o", project.here / (value + ".o"));
  }

  REQUIRE(
      project.plain(words_of("-dlink -cubin -arch=sm_90 0x11111111.o 0x22222222.o -o both.cubin"))
          .status == 0);
  const std::string both = read(project.here / "both.cubin");
  CHECK(both.find("\x11\x11\x11\x11") != std::string::npos);
  CHECK(both.find("\x22\x22\x22\x22") != std::string::npos);
}

TEST_CASE("Relocatable units that differ only in their options get two module ids", "[nvcc]") {
  Project project;
  project.environment["KILN_PREFIX_MAP"] = project.here.native() + "=/project";
  const auto namespaces_with = [&](const char* option) {
    project.stats_of({"-dc", "-arch=sm_90", "k.cu", "-no-compress", option});
    return private_namespaces(read(project.here / "k.o"));
  };
  CHECK(namespaces_with("-ftz=true") != namespaces_with("-ftz=false"));
}

TEST_CASE("A failed relocatable compile makes no object from the files of an earlier one",
          "[nvcc]") {
  const Project project;
  const Words arguments = words_of("-dc -arch=sm_90 --keep k.cu");
  project.stats_of(arguments);
  fs::remove(project.here / "k.o");
  project.write("k.cu", "__global__ void f() { undeclared(); }\n");

  CHECK(project.through_kiln(arguments).status != 0);
  CHECK_FALSE(fs::exists(project.here / "k.o"));
}

TEST_CASE("A host compiler behind a wrapper that closes descriptors gets the renames", "[nvcc]") {
  const Project project;
  project.write("wrapper", "#!/bin/sh\nexec 3<&- 4<&- 5<&- 6<&- 7<&- " KILN_CXX " \"$@\"\n");
  fs::permissions(project.here / "wrapper", fs::perms::owner_all);

  project.stats_of({"-cubin", "-arch=sm_90", "-ccbin", "./wrapper", project.here / "k.cu"});
  CHECK(read(project.here / "k.cubin").find("/kiln/source/k.cu") != std::string::npos);
}

TEST_CASE("A prefix map that is malformed is refused, and an ambiguous one costs only hits",
          "[nvcc]") {
  Project project;
  project.environment["KILN_PREFIX_MAP"] = "no-equals-sign";
  const Finished refused = project.through_kiln(words_of("-ptx -arch=sm_90 k.cu"));
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, ContainsSubstring("\"no-equals-sign\" is not OLD=NEW"));

  project.directory.write("b/inc/factor.h", "\n");
  project.environment["KILN_PREFIX_MAP"] =
      fmt::format("{0}/a=.:{0}/b=.", project.directory.path().native());
  CHECK_THAT(project.stats_of({"-ptx", "-arch=sm_90", project.here / "k.cu", "-include",
                               project.directory / "b/inc/factor.h"}),
             ContainsSubstring("inc/factor.h\" could mean two files"));
}

TEST_CASE("Only real line markers are renamed", "[nvcc]") {
  const auto renamed = [](std::string_view code) {
    return nvcc::with_renamed_files(code, [](std::string_view) { return "new"; });
  };
  CHECK(renamed("# 1 \"old\" 3 4\n#line 2 \"old\"\n#include \"old\"") ==
        "# 1 \"new\" 3 4\n#line 2 \"new\"\n#include \"new\"");
  const auto doubled = [](std::string_view name) { return fmt::format("{0}{0}", name); };
  CHECK(nvcc::with_renamed_files(R"(# 1 "\303\251\"\\")", doubled) == R"(# 1 "é\"\\é\"\\")");
  for (const std::string code :
       {"s = R\"(\n# 1 \"old\"\n)\";\n", "s = u8R\"x()\"\n# 1 \"old\"\n)x\";\n",
        "f(1'0, '\"', R\"(\n# 1 \"old\"\n)\");\n", "asm(\"\" : \"=R\"(x));\n", "s = NOT_R\"(\";\n",
        "s = \"\\\"R\"(x);\n", "#pragma message(\"old\")\n", "# 1\n", "\n"}) {
    CHECK(renamed(code + "# 2 \"old\"\n") == code + "# 2 \"new\"\n");
  }
}

}  // namespace
}  // namespace kiln::test
