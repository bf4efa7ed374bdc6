// Steps as jobs: what they share with other kinds, their sandbox, and services that cannot help.

#include <csignal>
#include <list>

#include "client/session/session.hpp"
#include "core/base/codec.hpp"
#include "core/compression/compression.hpp"
#include "tests/client/nvcc/project.hpp"
#include "tests/support/private_home.hpp"
#include "tests/support/process_tree.hpp"
#include "tests/support/valkey.hpp"

namespace kiln::test {
namespace {

const Words cubin = words_of("-cubin -arch=sm_90 k.cu");
const Words ptx = words_of("-ptx -arch=sm_90 k.cu");

/// A request that no `kiln nvcc` would make.
Result<protocol::Answer> ask(const Project& project, const std::string& tool,
                             const Words& arguments, const Words& outputs = {"out"}) {
  const std::string input =
      tool == "ptxas" ? ".version 8.0\n.target sm_90\n.address_size 64\n" : "int x;\n";
  const fs::path file = project.toolkit / (tool == "cicc" ? "nvvm/bin" : "bin") / tool;
  const protocol::StepRequest request{
      .tool = {tool, digest_of(read(file)), file},
      .setting = {arguments, {{"in.ii", digest_of(input)}}, outputs, {}, "/"}};
  return Session{project.service.settings()}.step(
      request, [&] { return std::map<std::string, std::string>{{"in.ii", compress(input)}}; });
}

TEST_CASE("No argument lets a step read or write the service's files", "[nvcc]") {
  const Project project{GENERATE("12.9", "13.2")};
  const std::string secret = project.directory.write("secret", "--TOP_SECRET\n");
  const std::string target = project.directory / "target";
  REQUIRE(ask(project, "ptxas", words_of("-arch=sm_90 in.ii -o out")));

  for (const auto& [tool, line] : std::initializer_list<std::pair<std::string, std::string>>{
           {"ptxas", "-arch=sm_90 -o out " + secret},
           {"ptxas", "-arch=sm_90 in.ii -o out --options-file " + secret},
           {"ptxas", "-arch=sm_90 in.ii -o " + target},
           {"ptxas", "-arch=sm_90 in.ii -o " + secret},
           {"cudafe++", "--gen_c_file_name out " + secret},
           {"cudafe++", "--gen_c_file_name out --preinclude " + secret + " in.ii"},
           {"cudafe++", "--gen_c_file_name out --error_output " + target + " in.ii"},
           {"cudafe++", "--gen_c_file_name out /proc/self/environ"},
           {"cicc", "-arch compute_90 -o out " + secret},
           {"cicc", "-arch compute_90 in.ii -o " + target}}) {
    INFO(tool << ' ' << line);
    const Error error = error_of(ask(project, tool, words_of(line)));
    CHECK(fault_of(error.code) != Fault::service);
    CHECK_THAT(to_string(error), !ContainsSubstring("TOP_SECRET"));
  }
  // An output of any name only comes back in the answer.
  CHECK(ask(project, "ptxas", {"-arch=sm_90", "in.ii", "-o", target}, {target}));
  CHECK_FALSE(fs::exists(target));
  CHECK(read(secret) == "--TOP_SECRET\n");
}

TEST_CASE("A shared service runs only its own toolkits' tools", "[nvcc]") {
  const Project project;
  const std::string mark = project.directory / "ran";
  const std::string script = "#!/bin/sh\ntouch " + mark + "\n";
  const fs::path own = project.directory.write("bin/ptxas", script);
  fs::permissions(own, fs::perms::owner_all);
  Session session{project.service.settings()};
  const auto code_for = [&](const protocol::StepTool& tool) {
    const protocol::StepRequest request{.tool = tool,
                                        .setting = {.inputs = {{"in", digest_of("")}}}};
    return error_of(session.step(request,
                                 [] {
                                   return std::map<std::string, std::string>{
                                       {"in", compress("other bytes")}};
                                 }))
        .code;
  };

  CHECK(code_for({"ptxas", digest_of(script), own}) == ErrorCode::no_toolkit);
  CHECK(code_for({"nvcc", digest_of(read(project.nvcc))}) == ErrorCode::bad_request);
  CHECK(code_for({"ptxas", digest_of(read(project.toolkit / "bin/ptxas"))}) ==
        ErrorCode::bad_request);
  CHECK(project.service.post("/v1/step", "{}").status == 400);
  CHECK_FALSE(fs::exists(mark));
}

TEST_CASE("Eight processes that ask at once run each step once", "[nvcc]") {
  Project project;
  std::list<Process> processes;
  for (int i = 0; i < 8; ++i) {
    project.check_out(fmt::format("jit{}", i));
    processes.emplace_back(project.command(Words{kiln(), "nvcc", "--stats"} + cubin));
  }
  for (Process& process : processes) {
    CHECK_THAT(process.wait().err, ContainsSubstring(" 0 fallbacks"));
  }

  CHECK(project.service.stat("steps") == 2);
  CHECK(project.service.metric("kiln_job_duration_seconds_count{kind=\"step\"}") == 2);
  CHECK_THAT(project.run({kiln(), "stats"}).out,
             Catch::Matchers::Matches("[^]*nvcc steps +2\n[^]*"));
}

TEST_CASE("Steps reach other nodes through Valkey and through a working set", "[nvcc]") {
  const ValkeyServer valkey;
  Project project{"13.2", {"--shared", valkey.url()}};
  project.serve_steps_only();
  project.environment["KILN_SET"] = "build";
  project.stats_of(cubin);
  REQUIRE(project.run({kiln(), "set", "export", "build", "-o", "set"}).status == 0);

  const Service neighbour{{"--toolkit", project.toolkit, "--shared", valkey.url()}};
  project.environment["KILN_SERVER"] = neighbour.address();
  CHECK_THAT(project.stats_of(cubin), ContainsSubstring("2 hits, 0 compiles"));

  const Service apart{{"--toolkit", project.toolkit}};
  project.environment["KILN_SERVER"] = apart.address();
  CHECK(project.run({kiln(), "set", "import", "set"}).err.empty());
  CHECK_THAT(project.stats_of(cubin), ContainsSubstring("2 hits, 0 compiles"));
}

TEST_CASE("Steps run again for another tenant, after kiln clear and with KILN_RECACHE", "[nvcc]") {
  const TempDir secrets;
  const std::string red(32, 'r');
  const std::string blue(32, 'b');
  Project project{
      "13.2",
      {"--tokens", secrets.write("tokens", red + " red admin\n" + blue + " blue compile\n")}};
  project.serve_steps_only();
  project.environment["KILN_TOKEN"] = red;
  project.stats_of(ptx);
  REQUIRE_THAT(project.stats_of(ptx), ContainsSubstring("2 hits, 0 compiles"));

  SECTION("tenant") {
    project.environment["KILN_TOKEN"] = blue;
  }
  SECTION("clear") {
    REQUIRE(project.run({kiln(), "clear"}).status == 0);
  }
  SECTION("recache") {
    project.environment["KILN_RECACHE"] = "1";
  }
  CHECK_THAT(project.stats_of(ptx), ContainsSubstring("0 hits, 2 compiles, 0 fallbacks"));
}

TEST_CASE("A service that cannot help never fails a build", "[nvcc]") {
  std::string reason;
  Words flags;
  Environment changes;
  SECTION("it lacks the build") {
    changes["KILN_NVCC"] = nvcc_toolkit("12.9") / "bin/nvcc";
    reason = "the service lacks this build of cicc";
  }
  SECTION("it is down") {
    changes["KILN_SERVER"] = "unix:/nonexistent/kiln.sock";
    reason = "cannot reach the service";
  }
  SECTION("its time limit is too short") {
    flags = {"--job-timeout", "1ms"};
    reason = "time limit";
  }
  Project project{"13.2", flags};
  for (const auto& [name, value] : changes) project.environment[name] = value;

  CHECK_THAT(project.stats_of(cubin), ContainsSubstring(reason));
  CHECK(read(project.here / "k.cubin").starts_with("\177ELF"));
}

TEST_CASE("A step runs locally when the queue is full, and an interrupt leaves nothing", "[nvcc]") {
  Project project{"13.2", {"--workers", "1", "--queue", "1"}};
  project.write("slow.cu", slow_source);
  std::list<Process> slow;
  const auto children = [&] { return children_of(project.service.pid()); };
  const auto start_slow = [&](const char* depth) {
    slow.emplace_back(project.command({kiln(), "nvcc", "-ptx", "-arch=sm_90", "slow.cu", depth}));
  };
  start_slow("-DDEPTH=190");
  project.stop_cicc();
  start_slow("-DDEPTH=191");
  REQUIRE(eventually([&] { return project.service.stat("queued") == 1; }));

  CHECK_THAT(project.stats_of(ptx), ContainsSubstring("ran locally: cicc: the queue is full"));

  for (Process& process : slow) {
    ::kill(-process.pid(), SIGINT);  // As Ninja does.
    CHECK(process.wait().status != 0);
  }
  CHECK(fs::is_empty(project.directory / "tmp"));
  CHECK_FALSE(fs::exists(project.here / "slow.ptx"));
  CHECK(eventually([&] { return children().empty() && project.service.stat("running") == 0; }));
}

TEST_CASE("A private service takes its owner's nvcc, also in place of a service that lacks it",
          "[nvcc]") {
  Project project{"12.9"};
  const PrivateHome home;
  project.environment.erase("KILN_LOCAL_DIR");
  for (const auto& [name, value] : home.environment()) project.environment[name] = value;
  project.environment["KILN_NVCC"] = nvcc_toolkit("13.2") / "bin/nvcc";

  project.environment["KILN_FALLBACK"] = "local";
  CHECK_THAT(project.stats_of(cubin), ContainsSubstring("0 hits, 2 compiles, 0 fallbacks"));
  project.environment.erase("KILN_SERVER");
  CHECK_THAT(project.stats_of(cubin), ContainsSubstring("2 hits, 0 compiles, 0 fallbacks"));
}

TEST_CASE("kiln explain nvcc says which step misses and why, and leaves the outputs alone",
          "[nvcc]") {
  Project project;
  project.serve_steps_only();
  const Words object = words_of("-c -arch=sm_90 k.cu -o k.o -MD -MF k.d");
  CHECK_THAT(project.explain(object),
             ContainsSubstring("cudafe++: miss: the service has no result like"));
  CHECK(project.service.stat("steps") == 0);
  project.stats_of(object);
  project.write("k.o", "old");
  project.write("k.d", "old");

  CHECK(project.explain(object) ==
        "whole command: served by steps, and not stored: KILN_WHOLE_COMMANDS is off\n"
        "cudafe++: hit: the service has this result\n"
        "cicc compute_90: hit: the service has this result\n"
        "ptxas sm_90: hit: the service has this result\n");
  CHECK_THAT(project.explain(object + Words{"-Xptxas=-O1"}),
             ContainsSubstring("ptxas sm_90: miss") &&
                 ContainsSubstring("differs\n  option: added -O1\nany later"));
  project.write("inc/factor.h", "#define FACTOR 4\n");
  CHECK_THAT(project.explain(object),
             ContainsSubstring("cudafe++: miss") && ContainsSubstring("k.cpp4.ii: was"));

  CHECK(read(project.here / "k.o") + read(project.here / "k.d") == "oldold");
  CHECK(fs::is_empty(project.directory / "tmp"));
  CHECK(project.service.stat("steps") == 3);
}

}  // namespace
}  // namespace kiln::test
