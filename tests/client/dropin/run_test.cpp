// `kiln run` itself, and what becomes of a program when the service is of no use.

#include <csignal>

#include "core/base/text.hpp"
#include "tests/client/dropin/scene.hpp"
#include "tests/support/private_home.hpp"

namespace kiln::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;

Environment impatient(const Service& service) {
  return {{"KILN_SERVER", service.address()}, {"KILN_RUN_DEADLINE_MS", "300"}};
}

/// The eight compiles of a scene fall back, and the program and --stats each tell why, once.
void check_falls_back(const Environment& environment, const std::string& reason) {
  const std::string err = Stage{}.run_alike({program(), "compiles"}, environment);
  const auto lines = split(err, '\n');
  CAPTURE(err);
  REQUIRE(lines.size() == 3);
  CHECK_THAT(std::string{lines[0]},
             StartsWith("kiln: using the program's own NVRTC: ") && ContainsSubstring(reason));
  CHECK_THAT(
      std::string{lines[1]},
      StartsWith("kiln: nothing was served: every call fell back: ") && ContainsSubstring(reason));
  CHECK(lines[2] == "kiln: 0 hits, 0 compiles, 8 fallbacks, 0.0 s saved");
}

}  // namespace

TEST_CASE("A program goes on alone when the service is of no use", "[dropin]") {
  SECTION("it is down") {
    const TempDir empty;
    const Environment nowhere{{"KILN_SERVER", "unix:" + (empty / "none.sock").native()}};
    check_falls_back(nowhere, "cannot reach the service");
    CHECK_THAT(Stage{}.run_alike({program(), "links"}, nowhere),
               ContainsSubstring("0 hits, 0 compiles, 11 fallbacks"));
  }
  SECTION("its address is malformed") {
    check_falls_back({{"KILN_SERVER", "ftp://"}}, "ftp://");
  }
  SECTION("it is frozen") {
    Service service;
    service.process().signal(SIGSTOP);
    check_falls_back(impatient(service), "cannot reach the service");
  }
  SECTION("its workers are all taken") {
    const Service service{{"--workers", "1"}};
    const Process endless{
        {{kiln(), "compile", case_path("never_ends.cu"), "-arch=sm_90"}, served_by(service)}};
    REQUIRE(eventually([&] { return service.stat("running") == 1; }));
    CHECK_THAT(Stage{}.run_alike({program(), "one"}, impatient(service)),
               ContainsSubstring("0 hits, 0 compiles, 1 fallback"));
  }
}

TEST_CASE("Another build of the compiler is used only if KILN_TOOLKIT asks for it", "[dropin]") {
  const Service service{{"--toolkit", other_toolkit("13.5")}};
  check_falls_back(served_by(service), "the service lacks the build of");
  CHECK(service.stat("compiles") == 0);

  const Stage stage;
  Environment opted_in = served_by(service);
  opted_in["KILN_TOOLKIT"] = "13.5";
  const Finished got = run(stage.under_kiln({program(), "compiles"}, opted_in));
  CHECK(got.out == run(stage.bare({bin_directory() / "dropin-program-cuda-13.5", "compiles"})).out);
  CHECK_THAT(got.err, StartsWith("kiln: 0 hits, 8 compiles, 0 fallbacks"));
}

TEST_CASE("A program returns to a service that has come back", "[dropin]") {
  Service service;
  const Stage stage;
  service.kill();
  Process running{stage.under_kiln({program(), "again"}, impatient(service))};
  REQUIRE(eventually([&] { return !running.out().empty(); }));

  service.restart();
  CHECK(eventually([&] { return service.stat("hits") > 0; }));
  stage.directory.write("stop", "");
  CHECK(running.wait().status == 0);
}

TEST_CASE("Programs that start together bring their compiler to one private service", "[dropin]") {
  const PrivateHome home;
  const Stage stage;
  const Stage::Words words{bin_directory() / "dropin-program-cuda-12.9", "one"};
  const std::string expected = run(stage.bare(words)).out;
  std::vector<std::unique_ptr<Process>> copies(4);
  for (auto& copy : copies) {
    copy = std::make_unique<Process>(stage.under_kiln(words, home.environment()));
  }
  for (const auto& copy : copies) {
    const Finished finished = copy->wait();
    CHECK(finished.out == expected);
    CHECK_THAT(finished.err, ContainsSubstring(" 0 fallbacks"));
  }
  CHECK_THAT(run({{kiln(), "stats", "--json"}, home.environment()}).out,
             ContainsSubstring(R"("compiles":1,)"));
  CHECK_THAT(read(fmt::format("/proc/{}/environ", home.pid())), !ContainsSubstring("LD_PRELOAD"));
}

TEST_CASE("KILN_FALLBACK=local has the private service serve a build that the shared one lacks",
          "[dropin]") {
  const Service service{{"--toolkit", other_toolkit("13.5")}};
  const PrivateHome home;
  Environment environment = home.environment();
  environment["KILN_SERVER"] = service.address();
  environment["KILN_FALLBACK"] = "local";

  CHECK_THAT(Stage{}.run_alike({bin_directory() / "dropin-program-cuda-12.9", "one"}, environment),
             StartsWith("kiln: using the private service: the service lacks the build of") &&
                 ContainsSubstring("NVRTC 12.9 (build ") &&
                 ContainsSubstring("and has NVRTC 13.5 (build ") &&
                 ContainsSubstring("0 hits, 1 compile, 0 fallbacks"));
  CHECK(service.stat("compiles") == 0);
}

TEST_CASE("A program offers its compiler again to a private service that no longer has it",
          "[dropin]") {
  const PrivateHome home;
  const auto words = python(R"(
nvrtc = CDLL(args[0])
for number in range(3):
    build(nvrtc, kernel(number))
    subprocess.run([args[1], "stop"], capture_output=True))",
                            {find_below(other_toolkit("12.9"), "libnvrtc"), kiln()});

  CHECK_THAT(Stage{}.run_alike(words, home.environment()),
             ContainsSubstring("0 hits, 3 compiles, 0 fallbacks"));
}

TEST_CASE("A relative KILN_HOME is the same directory for all of a program's children",
          "[dropin]") {
  const Stage stage;
  const Finished finished =
      run(stage.under_kiln({"printenv", "KILN_HOME"}, {{"KILN_HOME", "cache"}}));
  CHECK(finished.out ==
        fmt::format("{}\n", (canonical(stage.directory.path()) / "cache").native()));
}

TEST_CASE("A local incremental LTO link gets -no-cache", "[dropin]") {
  const Stage stage;
  const Environment spy{{"LD_LIBRARY_PATH", bin_directory() / "spy"}};
  const auto options_for = [&](Stage::Words options) {
    options.insert(options.begin(), bin_directory() / "dropin-link-options");
    return run(stage.under_kiln(options, spy)).out;
  };
  CHECK(options_for({"-arch=sm_90", "-r", "-lto"}) == "-arch=sm_90 -r -lto -no-cache ");
  CHECK(options_for({"-no-cache", "-r", "-lto"}) == "-r -lto -no-cache ");
  CHECK(options_for({"-arch=sm_90", "-lto"}) == "-arch=sm_90 -lto ");
}

TEST_CASE("The variables of --print-env do all that kiln run does", "[dropin]") {
  const Service service;
  const Stage stage;
  Environment environment = served_by(service);
  environment["LD_PRELOAD"] = "libm.so.6";
  const Finished printed = run({{kiln(), "run", "--print-env", "--", program()}, environment});
  CHECK_THAT(printed.out, StartsWith("LD_PRELOAD=libm.so.6:/"));

  const auto file = stage.directory.write("kiln.env", printed.out);
  const Finished got = run(stage.bare(
      {"sh", "-ac", R"(. "$0"; "$1" one; "$2" run --print-env)", file, program(), kiln()},
      environment));
  CHECK(got.out == run(stage.bare({program(), "one"})).out + printed.out);
  CHECK(service.stat("compiles") == 1);
}

TEST_CASE("CuPy's cache on disk is off under kiln run, unless the user says otherwise",
          "[dropin]") {
  const Stage stage;
  const auto seen_with = [&](const std::optional<std::string>& value) {
    return run(stage.under_kiln({"printenv", "CUPY_CACHE_IN_MEMORY"},
                                {{"CUPY_CACHE_IN_MEMORY", value}}))
        .out;
  };
  CHECK(seen_with(std::nullopt) == "1\n");
  CHECK(seen_with("0") == "0\n");
}

TEST_CASE("With KILN_SET, a program's next run does not ask for its kernel", "[dropin][sets]") {
  const Service service;
  const Environment in_set{{"KILN_SERVER", service.address()}, {"KILN_SET", "scene"}};
  const Stage stage;
  stage.run_alike({program(), "one"}, in_set);

  CHECK_THAT(stage.run_alike({program(), "one"}, in_set),
             ContainsSubstring("1 hit, 0 compiles, 0 fallbacks"));

  CHECK(service.stat("hits") == 0);
}

TEST_CASE("kiln run leaves a program its arguments, input, signals and status", "[dropin]") {
  const Stage stage;
  Command command =
      stage.under_kiln({"sh", "-c", R"(cat; echo "$@"; exit 7)", "", "--stats", "-h"}, {});
  command.input = "input ";
  const Finished finished = run(command);
  CHECK(finished.out == "input --stats -h\n");
  CHECK(finished.status == 7);

  Process sleeping{stage.under_kiln({"sh", "-c", "echo up; exec sleep 1000"}, {})};
  REQUIRE(eventually([&] { return !sleeping.out().empty(); }));
  ::kill(sleeping.pid(), SIGTERM);
  const Finished ended = sleeping.wait();
  CHECK(ended.status == 128 + SIGTERM);
  CHECK_THAT(ended.err, ContainsSubstring("kiln: 0 hits"));

  const Finished missing = run(stage.under_kiln({"./no-such-program"}, {}));
  CHECK(missing.status == 127);
  CHECK_THAT(missing.err, ContainsSubstring("no-such-program"));
  CHECK(run({{kiln(), "run"}}).status == 2);
}

}  // namespace kiln::test
