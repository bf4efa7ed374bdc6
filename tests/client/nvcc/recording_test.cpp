// What a command's read set covers, and the commands that get none. Most need only the host
// compiler, so their source is plain C++, which nvcc compiles in a tenth of the time.

#include <csignal>
#include <list>

#include "tests/client/nvcc/project.hpp"

namespace kiln::test {
namespace {

using namespace std::chrono_literals;

const Words host_only = words_of("-c k.cpp");

/// Checks that the command is stored, that `change` makes it miss, and that it is stored again.
void check_noticed(const Project& project, const Words& arguments, const auto& change) {
  REQUIRE_FALSE(project.hits(arguments));
  REQUIRE(project.hits(arguments));
  change();
  CHECK_FALSE(project.hits(arguments));
  CHECK(project.hits(arguments));
}

void link(const fs::path& target, const fs::path& name) {
  fs::create_directories(name.parent_path());
  fs::remove(name);
  fs::create_symlink(target, name);
}

/// Of the host compiler that nvcc uses.
fs::path host_program(const Project& project, const std::string& name) {
  const Finished asked = project.run(
      {"sh", "-c", fmt::format("command -v $({} -print-prog-name={})", KILN_CXX, name)});
  return fs::canonical(trim(asked.out));
}

TEST_CASE("A whole command misses after any change that a fresh nvcc would see", "[nvcc]") {
  Project project;
  const fs::path& here = project.here;
  project.write("k.cpp", "#include <factor.h>\nint factor = FACTOR;\n");
  project.write("other/factor.h", "#define FACTOR 4\n");

  SECTION("a link on the way to a system header, which GCC opens by its real path") {
    link("inc", here / "a link with a long name");
    check_noticed(project, host_only + Words{"-isystem", here / "a link with a long name"},
                  [&] { link("other", here / "a link with a long name"); });
  }
  SECTION("an include directory that comes to exist") {
    check_noticed(project, host_only + words_of("-Inew -Iinc"),
                  [&] { link("other", here / "new"); });
  }
  SECTION("a precompiled header") {
    check_noticed(project, host_only + Words{"-Iinc"},
                  [&] { project.write("inc/factor.h.gch", "not one that GCC takes"); });
  }
  SECTION("a file that the assembler includes") {
    project.write("k.cpp", R"(asm(".incbin \"table.bin\"");)");
    project.write("table.bin", "one");
    check_noticed(project, host_only, [&] { project.write("table.bin", "two"); });
  }
  SECTION("a response file of the host compiler") {
    project.write("host.rsp", "-Iinc");
    check_noticed(project, host_only + Words{"-Xcompiler=@host.rsp"},
                  [&] { project.write("host.rsp", "-Iother"); });
  }
  SECTION("the times of equal headers, which GCC's #pragma once compares") {
    const std::string once = "#pragma once\nint COUNTED(__COUNTER__);\n";
    project.write("one.h", once);
    project.write("two.h", once);
    project.write("k.cpp",
                  "#define JOIN(n) v##n\n#define COUNTED(n) JOIN(n)\n#include \"one.h\"\n#include "
                  "\"two.h\"\n");
    const auto time = fs::last_write_time(here / "one.h");
    fs::last_write_time(here / "two.h", time);
    check_noticed(project, host_only, [&] { fs::last_write_time(here / "two.h", time - 5s); });
  }
  SECTION("SOURCE_DATE_EPOCH") {
    project.write("k.cpp", "const char* when = __DATE__;\n");
    project.environment["SOURCE_DATE_EPOCH"] = "0";
    check_noticed(project, host_only, [&] { project.environment["SOURCE_DATE_EPOCH"] = "90000"; });
  }
  SECTION("the working directory, with debug information") {
    const Words arguments{"-c", "-g", here / "k.cpp", "-I", here / "inc"};
    check_noticed(project, arguments, [&] { project.here /= "other"; });
  }
  SECTION("another compiler on PATH") {
    project.environment["NVCC_CCBIN"] = std::nullopt;
    project.environment["PATH"] = fmt::format("{0}/first:{0}/second:/usr/bin:/bin", here.native());
    link(KILN_CXX, here / "second/gcc");
    check_noticed(project, host_only + Words{"-Iinc"}, [&] { link(KILN_CXX, here / "first/gcc"); });
  }
  SECTION("another assembler") {
    const fs::path assembler = host_program(project, "as");
    project.environment["LD_LIBRARY_PATH"] = fs::path{KILN_CXX}.parent_path().parent_path() / "lib";
    fs::create_directory(here / "tools");
    fs::copy_file(assembler, here / "tools/as");
    check_noticed(project, host_only + words_of("-Iinc -Xcompiler=-Btools/"),
                  [&] { project.write("tools/as", read(assembler) + "a later build"); });
  }
  SECTION("another library of the compiler's") {
    project.environment["LD_LIBRARY_PATH"] = here / "libraries";
    const Finished asked =
        project.run({"sh", "-c", "grep -o -m1 '/.*/libc\\.so.*' /proc/self/maps"});
    check_noticed(project, host_only + Words{"-Iinc"},
                  [&] { link(trim(asked.out), here / "libraries/libc.so.6"); });
  }
}

TEST_CASE("A command that cannot be recorded exactly is served by steps, and says why", "[nvcc]") {
  Project project;
  Words arguments = host_only;
  std::string source = "int x;\n";
  std::string reason;
  SECTION("the clock") {
    source =
        fmt::format("const char* when = {};\n", GENERATE("__DATE__", "__TIME__", "__TIMESTAMP__"));
    reason = "it uses the clock";
  }
  SECTION("the processor") {
    project.write("host.rsp", "-march=native");
    arguments.emplace_back(GENERATE("-Xcompiler=-march=native", "-Xcompiler=@host.rsp"));
    reason = "\"-march=native\" depends on the processor";
  }
  SECTION("a variable that the shell expands") {
    arguments.emplace_back("-DHOME_IS=$HOME");
    reason = "which nvcc's shell expands";
  }
  SECTION("a further output") {
    arguments.emplace_back("-Xcompiler=-fstack-usage");
    reason = "it also writes";
  }
  SECTION("a profile") {
    arguments.emplace_back("-Xcompiler=-fprofile-arcs");
    reason = "has effects that Kiln does not follow";
  }
  SECTION("a device") {
    source = "#include \"/dev/stdin\"\n";
    reason = "it uses \"/dev/stdin";
  }
  SECTION("a script as the host compiler") {
    project.write("bin/g++", fmt::format("#!/bin/sh\nexec {} $MORE \"$@\"\n", KILN_CXX));
    fs::permissions(project.here / "bin/g++", fs::perms::owner_all);
    project.environment["NVCC_CCBIN"] = project.here / "bin/g++";
    reason = "bin/g++\", which Kiln cannot watch";
  }
  SECTION("a program that takes no preloaded library") {
    project.write("gcc.cpp", fmt::format("#include <unistd.h>\nint main(int, char** words) {{\n"
                                         "  execv(words[0] = (char*)\"{}\", words);\n}}\n",
                                         KILN_CXX));
    REQUIRE(project.run({KILN_CXX, "-static", "gcc.cpp", "-o", "gcc"}).status == 0);
    project.environment["NVCC_CCBIN"] = project.here / "gcc";
    reason = "which Kiln cannot watch";
  }
  project.write("k.cpp", source);

  CHECK_THAT(project.stats_of(arguments),
             ContainsSubstring("not stored whole: ") && ContainsSubstring(reason));
  CHECK(project.take("k.o").starts_with("\177ELF"));
  CHECK(project.service.stat("commands_published") == 0);
  CHECK_THAT(project.explain(arguments), ContainsSubstring(reason));
}

TEST_CASE("A file that changes during the compile leaves no result, even if it changes back",
          "[nvcc]") {
  const auto [file, reason] = GENERATE(
      table<std::string, std::string>({{"inc/factor.h", "factor.h\" changed during the compile"},
                                       {"k.d", "another command also wrote \"k.d\""}}));
  Project project{"13.2", {"--workers", "1"}};
  project.write("slow.cu", slow_source);
  const Words slow{kiln(), "nvcc", "-ptx", "-arch=sm_90", "slow.cu", "-DDEPTH=190"};
  Command of_blocker = project.command(slow);
  of_blocker.environment["KILN_WHOLE_COMMANDS"] = "off";
  const Process blocker{of_blocker};
  const pid_t job = project.stop_cicc();

  Process build{
      project.command(Words{kiln(), "nvcc", "--stats"} + words_of("-ptx -arch=sm_90 k.cu -MD"))};
  REQUIRE(eventually([&] { return project.service.stat("queued") == 1; }));
  const std::string original = read(project.here / file);
  project.write(file, "#define FACTOR 4\n");
  project.write(file, original);
  ::kill(job, SIGCONT);

  const Finished finished = build.wait();
  CHECK(finished.status == 0);
  CHECK_THAT(finished.err, ContainsSubstring(reason));
  CHECK(project.service.stat("commands_published") == 0);
}

TEST_CASE("An output that the command did not write is not stored", "[nvcc]") {
  const Project project;
  project.write("k.cpp", "int x;\n");
  project.write("k.o", "of an earlier build");

  CHECK_THAT(project.stats_of(host_only + Words{GENERATE("-M", "-E", "-Xcompiler=-fsyntax-only")}),
             ContainsSubstring("it does not write \"k.o\""));
}

TEST_CASE("Commands that write one output at once each store their own bytes or none", "[nvcc]") {
  const Project project;
  project.write("k.cpp", "char name[] = NAME;\n");
  const auto arguments = [](int number) {
    return host_only + Words{fmt::format("-DNAME=\"<{}>\"", number)};
  };
  constexpr int commands = 12;
  std::list<Process> builds;
  for (int i = 0; i < commands; ++i) {
    builds.emplace_back(project.command(Words{kiln(), "nvcc"} + arguments(i)));
  }
  for (Process& build : builds) CHECK(build.wait().status == 0);

  for (int i = 0; i < commands; ++i) {
    project.stats_of(arguments(i));
    CHECK(project.take("k.o").find(fmt::format("<{}>", i)) != std::string::npos);
  }
}

TEST_CASE("Recording gives way to a limit on file sizes, and waits for no stray process",
          "[nvcc]") {
  Project project;
  project.write("k.cpp", "int x;\n");
  CHECK(project.run({"sh", "-c", "ulimit -f 2000; exec \"$0\" nvcc -c k.cpp", kiln()}).status == 0);

  project.write("g++",
                fmt::format("#!/bin/sh\nsleep 1000 >/dev/null &\nexec {} \"$@\"\n", KILN_CXX));
  fs::permissions(project.here / "g++", fs::perms::owner_all);
  project.environment["NVCC_CCBIN"] = project.here / "g++";
  CHECK(project.through_kiln(host_only).status == 0);
}

TEST_CASE("A command whose step ran locally is stored, but only for its own place", "[nvcc]") {
  Project project{"13.2", {"--job-timeout", "1ms"}};
  const auto hits_in = [&](const std::string& name) {
    project.check_out(name);
    project.environment["KILN_PREFIX_MAP"] = project.here.native() + "=/src";
    return project.hits(words_of("-cubin -lineinfo -arch=sm_90 k.cu"));
  };
  REQUIRE_FALSE(hits_in("a"));
  CHECK(hits_in("a"));
  CHECK_FALSE(hits_in("b"));
}

}  // namespace
}  // namespace kiln::test
