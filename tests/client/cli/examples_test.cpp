#include <catch2/generators/catch_generators.hpp>
#include <regex>
#include <set>

#include "shell.hpp"
#include "tests/support/gpu.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

std::string succeed(const Shell& shell, const Words& words) {
  const Finished finished = shell.run(words);
  INFO(join(words, " ") << '\n' << finished.out << finished.err);
  REQUIRE(finished.status == 0);
  return finished.out;
}

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) {
    ++count;
  }
  return count;
}

/// An installed Kiln and a running service, with which CMake projects are built.
struct InstalledKiln {
  InstalledKiln() {
    succeed(shell,
            {KILN_CMAKE, "--install", bin_directory().parent_path(), "--prefix", "installed"});
  }

  void configure(const std::string& project, const Words& settings = {}) const {
    Words words{KILN_CMAKE, "-S", project, "-B", project + "/build"};
    words.insert(words.end(), generator.begin(), generator.end());
    words.push_back(fmt::format("-DCMAKE_CXX_COMPILER={}", KILN_CXX));
    words.push_back(
        fmt::format("-DCMAKE_PREFIX_PATH={}", (shell.directory / "installed").string()));
    words.insert(words.end(), settings.begin(), settings.end());
    succeed(shell, words);
  }

  static Words build(const std::string& project) {
    return {KILN_CMAKE, "--build", project + "/build"};
  }

  /// Up to sixteen sources make one.
  std::size_t groups_built_in(const std::string& project) const {
    return occurrences(succeed(shell, build(project)), "Building kernels");
  }

  Service service;
  Shell shell{service.address()};
  Words generator{"-G", KILN_GENERATOR, fmt::format("-DCMAKE_MAKE_PROGRAM={}", KILN_MAKE_PROGRAM)};
};

void check_example_project(const Words& settings, std::size_t operations, std::size_t types) {
  const InstalledKiln kiln;
  const std::size_t kernels = operations * types;
  for (const std::string checkout : {"first", "the second"}) {
    fs::copy(source_directory() / "examples", kiln.shell.directory / checkout,
             fs::copy_options::recursive);
    kiln.configure(checkout + "/cmake_project", settings);
    CHECK(kiln.groups_built_in(checkout + "/cmake_project") == (kernels + 15) / 16);
    CHECK(kiln.service.stat("compiles") == 2 * kernels);
  }
  const std::string project = "the second/cmake_project";
  CHECK(kiln.groups_built_in(project) == 0);

  const std::string header = project + "/operations/cube.hpp";
  kiln.shell.directory.write(header, read(kiln.shell.directory / header) + "#define EDITED\n");
  CHECK(kiln.groups_built_in(project) == (types == 1 ? 1 : 2));
  CHECK(kiln.service.stat("compiles") == 2 * (kernels + types));

  CHECK_THAT(succeed(Shell{no_service}, {kiln.shell.directory / project / "build/elementwise"}),
             ContainsSubstring(fmt::format("{} kernels are embedded", kernels)));
}

TEST_CASE("A second checkout of a CMake project compiles nothing, and an edit only its users",
          "[cmake]") {
  check_example_project({"-DOPERATIONS=cube;parity", "-DTYPES=float"}, 2, 1);
}

TEST_CASE("The same holds for all fifty kernels of the example project", "[cmake][.slow]") {
  check_example_project({}, 5, 10);
}

TEST_CASE("Each CMake source gets the names that it declares, and a stray name fails", "[cmake]") {
  const InstalledKiln kiln;
  const TempDir& files = kiln.shell.directory;
  files.write("p/a.cu", "template <class T, int N> __global__ void a(T* x) { *x = N + GAIN; }");
  files.write("p/2 b.cu", "__global__ void b() {}");
  files.write("p/main.cpp", R"(#include <cstdio>
    #include "my/gpu.hpp"
    int main() {
      for (const kiln::Embedded& code : {my::gpu::a, my::gpu::_2_b}) {
        std::printf("%zu %s\n", code.name_count, code.names[0].expression);
      }
      std::fwrite(my::gpu::a.bytes, 1, my::gpu::a.size, stdout);
    })");
  files.write("p/CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.22)
    project(P CXX)
    find_package(Kiln 0.1 REQUIRED)
    kiln_add_kernels(code SOURCES a.cu "2 b.cu" NAMESPACE my::gpu ARCHITECTURES 90
                     NAMES b "a<int, 2>" ${MORE} DEFINITIONS GAIN=3)
    add_executable(p main.cpp)
    target_link_libraries(p code))");

  kiln.configure("p");
  CHECK(kiln.groups_built_in("p") == 1);
  const std::string cubin =
      kiln.shell.kiln({"compile", "p/a.cu", "-DGAIN=3", "--name=a<int, 2>", "-o", "-"}).out;
  CHECK(succeed(kiln.shell, {files / "p/build/p"}) == "1 a<int, 2>\n1 b\n" + cubin);

  kiln.configure("p", {"-DMORE=stray"});
  const Finished failed = kiln.shell.run(InstalledKiln::build("p"));
  CHECK(failed.status != 0);
  CHECK_THAT(failed.out + failed.err, ContainsSubstring("no source declares the name 'stray'"));
}

/// A project whose program prints the PTX of `k.cu`, which stores the macro VALUE.
void write_project(const TempDir& files, std::string_view lines) {
  files.write("p/k.cu",
              "#include <value.h>\nextern \"C\" __global__ void k(int* p) { *p = VALUE; }");
  files.write("p/main.cpp", R"(#include <cstdio>
    #include "kernels.hpp"
    int main() { std::fwrite(kernels::k.bytes, 1, kernels::k.size, stdout); })");
  files.write("p/CMakeLists.txt", fmt::format(R"(cmake_minimum_required(VERSION 3.22)
    project(P CXX)
    find_package(Kiln REQUIRED)
    add_executable(p main.cpp)
    {})",
                                              lines));
}

TEST_CASE("Kernels take generator expressions and the settings of targets, in each configuration",
          "[cmake]") {
  InstalledKiln kiln;
  kiln.generator[1] = "Ninja Multi-Config";
  const TempDir& files = kiln.shell.directory;
  write_project(files, R"cmake(
    add_library(inner INTERFACE)
    add_library(outer INTERFACE)
    target_link_libraries(outer INTERFACE inner)
    kiln_add_kernels(p SOURCES $<TARGET_PROPERTY:p,SOURCE_DIR>/k.cu $<$<CONFIG:Debug>:debug.cu>
      ARCHITECTURES $<IF:$<CONFIG:Debug>,80,90>-virtual
      NAMES k $<$<CONFIG:Debug>:checks>
      INCLUDE_DIRECTORIES $<BUILD_INTERFACE:${CMAKE_SOURCE_DIR}/own> $<INSTALL_INTERFACE:include>
      DEFINITIONS "$<$<CONFIG:Debug>:A=1;B=20>" $<$<CONFIG:Release>:A=2> "-DPICK(x,y)=y"
      OPTIONS $<$<CONFIG:Release>:-DB=30>
      USE_TARGETS p outer)
    target_compile_definitions(p PRIVATE C=400)
    target_include_directories(inner INTERFACE theirs)
    target_compile_definitions(inner INTERFACE $<$<COMPILE_LANGUAGE:CXX>:D=5000>))cmake");
  files.write("p/debug.cu", "static_assert(A == 1);\n__global__ void checks() {}");
  files.write("p/own/value.h", "#include <sum.h>\n");
  files.write("p/theirs/sum.h", "#define VALUE PICK(0, A + B + C + D)\n");
  kiln.configure("p");

  for (const auto& [configuration, target, value] :
       {std::tuple{"Debug", "sm_80", "5421;"}, std::tuple{"Release", "sm_90", "5432;"}}) {
    succeed(kiln.shell, {KILN_CMAKE, "--build", "p/build", "--config", configuration});
    CHECK_THAT(succeed(kiln.shell, {files / "p/build" / configuration / "p"}),
               ContainsSubstring(fmt::format(".target {}", target)) && ContainsSubstring(value));
  }
}

TEST_CASE("More kernels than share a translation unit are all embedded, from any number of calls",
          "[cmake]") {
  const InstalledKiln kiln;
  const TempDir& files = kiln.shell.directory;
  write_project(files, R"cmake(
    foreach(number RANGE 16)
      configure_file(k.cu copy${number}.cu COPYONLY)
      list(APPEND copies ${CMAKE_BINARY_DIR}/copy${number}.cu)
    endforeach()
    kiln_add_kernels(p SOURCES ${copies} ARCHITECTURES 90-virtual INCLUDE_DIRECTORIES . DEFINITIONS A=7)
    kiln_add_kernels(p SOURCES k.cu ARCHITECTURES 90-virtual INCLUDE_DIRECTORIES . DEFINITIONS "A=' '+'\\\\'"))cmake");
  files.write("p/value.h", "#define VALUE 1000 + A\n");
  files.write("p/main.cpp", R"(#include <cstdio>
    #include "kernels.hpp"
    int main() { for (auto code : {kernels::copy0, kernels::copy16, kernels::k}) std::puts(code.bytes); })");
  kiln.configure("p");
  const auto printed = [&] {
    succeed(kiln.shell, InstalledKiln::build("p"));
    return succeed(kiln.shell, {files / "p/build/p"});
  };

  CHECK(occurrences(printed(), "1007;") == 2);
  CHECK(occurrences(printed(), "1124;") == 1);
  files.write("p/value.h", "#define VALUE 2000 + A\n");
  CHECK(occurrences(printed(), "2007;") == 2);
}

TEST_CASE("Kernels without ARCHITECTURES follow CMAKE_CUDA_ARCHITECTURES", "[cmake]") {
  const InstalledKiln kiln;
  const Shell& shell = kiln.shell;
  write_project(shell.directory,
                "kiln_add_kernels(p SOURCES k.cu INCLUDE_DIRECTORIES . OPTIONS ${OPTIONS})");
  shell.directory.write("p/value.h", "#define VALUE 1\n");
  const auto embedded = [&](const std::string& architectures, const std::string& options = "") {
    kiln.configure("p", {"-DCMAKE_CUDA_ARCHITECTURES=" + architectures, "-DOPTIONS=" + options});
    succeed(shell, InstalledKiln::build("p"));
    return succeed(shell, {shell.directory / "p/build/p"});
  };
  const auto compiled = [&](Words words) {
    words.insert(words.begin(), {"compile", "p/k.cu", "-Ip", "-o", "-"});
    const Finished finished = shell.kiln(words);
    REQUIRE(finished.status == 0);
    return finished.out;
  };

  CHECK(embedded("80;86-real;90-virtual") ==
        compiled({"--emit=fatbin", "-arch=sm_80", "-arch=compute_80", "-arch=sm_86",
                  "-arch=compute_90"}));
  CHECK(embedded("all-major") == compiled({"--emit=fatbin", "-arch=all-major"}));
  CHECK(embedded("native") == compiled({}));
  CHECK(embedded("80", "-arch=sm_86") == compiled({"-arch=sm_86"}));
  CHECK(embedded("OFF") == compiled({}));
}

TEST_CASE("The architectures all and all-major mean what they do to nvcc", "[cli]") {
  const Service service;
  const Shell shell{service.address()};
  const auto targets = [&](const char* group) {
    const auto fatbin = shell.json({"compile", "-", "--emit=fatbin", "-arch", group}, fill_source);
    return text_of(fatbin.at("arch"));
  };

  CHECK_THAT(targets("all-major"), ContainsSubstring("sm_75") && ContainsSubstring("sm_80") &&
                                       ContainsSubstring("sm_120") && !ContainsSubstring("sm_86") &&
                                       ContainsSubstring("compute_120"));
  CHECK_THAT(targets("all"), ContainsSubstring("sm_86") && ContainsSubstring("sm_121") &&
                                 ContainsSubstring("compute_120"));
  CHECK_THAT(shell.kiln({"compile", "-", "-arch=all", "--toolkit=11.0"}, fill_source).err,
             ContainsSubstring("no NVRTC named \"11.0\""));
}

TEST_CASE("Make and Ninja rebuild a kernel after a header edit and only then, under an odd path",
          "[cmake]") {
  InstalledKiln kiln;
  if (GENERATE(false, true)) {
    if (kiln.shell.run({"sh", "-c", "command -v make"}).status != 0) SKIP("there is no make");
    kiln.generator = {"-G", "Unix Makefiles"};
  }
  const std::string project = "label=a%2Fb [1]";
  const TempDir& files = kiln.shell.directory;
  files.write(project + "/k.cu", "#include \"h.h\"\n" + fill_source);
  files.write(project + "/h.h", "");
  files.write(project + "/CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.22)
    project(P CXX)
    find_package(Kiln REQUIRED)
    kiln_add_kernels(code SOURCES k.cu ARCHITECTURES 90))");
  kiln.configure(project);

  CHECK(kiln.groups_built_in(project) == 1);
  CHECK(kiln.groups_built_in(project) == 0);
  files.write(project + "/h.h", "#define EDITED\n");
  CHECK(kiln.groups_built_in(project) == 1);
  CHECK(kiln.groups_built_in(project) == 0);
}

TEST_CASE("A build that names its targets does not start the driver", "[cmake]") {
  const Service service;
  Shell shell{service.address()};
  shell.environment.erase("KILN_ARCH");
  shell.environment["LD_LIBRARY_PATH"] = shell.directory.path();
  shell.directory.write("k.cu", fill_source);
  shell.directory.write("driver.cpp",
                        R"(extern "C" void cuGetProcAddress_v2() { __builtin_exit(42); })");
  succeed(shell, {KILN_CXX, "-shared", "-fPIC", "driver.cpp", "-o", "libcuda.so.1"});
  REQUIRE(shell.kiln({"compile", "k.cu"}).status == 42);

  shell.output({"compile", "k.cu", "-arch=sm_80", "-arch=sm_90", "--emit=fatbin"});
  shell.output({"link", "-r", shell.output({"compile", "k.cu", "-arch=sm_90", "-rdc=true"})});
}

TEST_CASE("libkiln exports the functions of its public headers, and no others", "[cmake]") {
  const std::set<std::string> documented{"Cancellation::Cancellation",
                                         "Cancellation::cancel",
                                         "Cancellation::is_cancelled",
                                         "Client::Client",
                                         "Client::build",
                                         "Client::bytes",
                                         "Client::compile",
                                         "Client::compile_all",
                                         "Client::compile_async",
                                         "Client::explain",
                                         "Client::inspect",
                                         "Client::link",
                                         "Client::link_async",
                                         "Client::load",
                                         "Client::precompiled_header",
                                         "Client::unload",
                                         "Client::with",
                                         "Headers::Headers",
                                         "Headers::over",
                                         "Kernel::check_arguments",
                                         "Kernel::launch_raw",
                                         "Kernel::native",
                                         "Kernel::occupancy",
                                         "Kernel::resources",
                                         "Kernel::suggest_launch",
                                         "Kernel::symbol",
                                         "Kernel::with",
                                         "LaunchAttributes::priority",
                                         "LaunchAttributes::programmatic_dependent_launch",
                                         "LaunchAttributes::raw",
                                         "Library::global",
                                         "Library::kernel",
                                         "Library::native",
                                         "LinkInput::file",
                                         "fault_of",
                                         "load",
                                         "name_of",
                                         "parse_handle",
                                         "parse_kind",
                                         "set_message_handler",
                                         "to_string",
                                         "with_environment"};
  const std::string symbols =
      succeed(Shell{no_service}, {KILN_NM, "--dynamic", "--defined-only", "--demangle",
                                  "--format=just-symbols", bin_directory() / "../lib/libkiln.so"});

  std::set<std::string> exported;
  for (const std::string_view symbol : split(symbols, '\n')) {
    exported.insert(std::regex_replace(std::string{symbol}, std::regex{R"(^kiln::|[(\[].*)"}, ""));
  }
  CHECK(exported == documented);
  // Kiln has private overloads of these.
  CHECK(occurrences(symbols, "kiln::to_string") == 2);
  CHECK(occurrences(symbols, "kiln::name_of") == 2);
}

TEST_CASE("The demo succeeds, and launches if there is a GPU", "[examples]") {
  const std::string output = succeed(Shell{no_service}, {bin_directory() / "kiln-demo"});
  CHECK(occurrences(output, " miss ") == 3);
  CHECK(occurrences(output, " hit ") == 3);
  CHECK_THAT(output,
             ContainsSubstring(example::has_gpu() ? "equals the host's" : "Skipped the launch"));
}

TEST_CASE("The README's example gets as far as the GPU", "[examples]") {
  const Service service;
  const Finished finished = Shell{service.address()}.run({bin_directory() / "example-scale"});
  CHECK(service.stat("compiles") == 1);
  if (!example::has_gpu()) CHECK_THAT(finished.err, ContainsSubstring("NVIDIA driver"));
}

TEST_CASE("The transform-reduce example compiles each block size of each operator", "[examples]") {
  const Service service;
  Shell shell{service.address()};
  shell.environment["CUDA_VISIBLE_DEVICES"] = "";
  const std::string output = succeed(shell, {bin_directory() / "example-transform-reduce"});
  CHECK(service.stat("compiles") == 12);
  CHECK_THAT(output, ContainsSubstring("reduce_input<signed char, long, 1024>: compiled"));
}

TEST_CASE("The transform-reduce example tunes each operator, and agrees with the host",
          "[examples][gpu]") {
  require_gpu();
  const Service service;
  Shell shell{service.address()};
  shell.environment.erase("KILN_ARCH");
  const std::string output = succeed(shell, {bin_directory() / "example-transform-reduce"});
  INFO(output);
  CHECK(occurrences(output, "% occupancy") == 12);
  CHECK(occurrences(output, "equals the host's") == 3);
  CHECK_THAT(output, ContainsSubstring("  120 equals"));
}

TEST_CASE("The examples give the right numbers", "[examples][gpu]") {
  require_gpu();
  const Service service;
  Shell shell{service.address()};
  shell.environment.erase("KILN_ARCH");

  CHECK(succeed(shell, {bin_directory() / "example-scale"}) == "10\n20\n30\n40\n");
  CHECK(succeed(shell, {bin_directory() / "example-user-function", "x", "x * x"}) ==
        "x: 5050\nx * x: 338350\n");
  CHECK(service.stat("compiles") == 4);
}

}  // namespace
}  // namespace kiln::test
