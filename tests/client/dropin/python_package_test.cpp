#include <catch2/generators/catch_generators.hpp>

#include "tests/client/dropin/scene.hpp"
#include "tests/support/gpu.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/private_home.hpp"

namespace kiln::test {
namespace {

using Catch::Matchers::StartsWith;
namespace fs = std::filesystem;

Environment with_package(Environment environment,
                         const fs::path& prefix = bin_directory().parent_path()) {
  environment["PYTHONPATH"] = prefix / "lib/python";
  environment["PYTHONDONTWRITEBYTECODE"] = "1";
  environment["KILN_RUN_DEADLINE_MS"] = "180000";
  return environment;
}

/// In `code`, args[0] is NVRTC's path and args[1] nvJitLink's. It can `report()` the counts.
Stage::Words script(const std::string& code) {
  return python(
      "import kiln_jit\n"
      "report = lambda: print('counts', *kiln_jit.stats()[:4], file=sys.stderr)\n" +
          code,
      {find_below(toolkit_directory(), "libnvrtc"),
       find_below(toolkit_directory(), "libnvJitLink")});
}

const std::string compile_and_link = R"(
made = build(CDLL(args[0]), kernel(), "-arch=sm_90", "-dlto")
link(CDLL(args[1]), LTOIR, made.ltoir, "-lto")
)";

const std::string in_child = R"(
subprocess.run([sys.executable, __file__, 'build(CDLL(args[0]), kernel(1))', *args], check=True)
)";

TEST_CASE("activate() serves a running interpreter and its children", "[dropin][python]") {
  const Service service;
  const Stage stage;
  fs::create_directory(stage.directory / "tmp");
  Environment environment = with_package(served_by(service));
  environment["TMPDIR"] = stage.directory / "tmp";
  const std::string work = compile_and_link + in_child + R"(
build(CDLL(args[0]), "nonsense")
build(CDLL(args[0]), kernel(), "--no-such-option")
if os.fork() == 0:
    sys.exit()
os.wait()
)";
  const auto activated = script("assert kiln_jit.activate() and kiln_jit.activate()" + work + R"(
assert os.environ["CUPY_CACHE_IN_MEMORY"] == "1"
report()
print(kiln_jit.stats().fallback_reasons, file=sys.stderr)
)");

  const Finished bare = run(stage.bare(script(work), environment));
  const Finished cold = run(stage.bare(activated, environment));
  const Finished warm = run(stage.bare(activated, environment));

  CAPTURE(bare.err, cold.err, warm.err);
  REQUIRE(bare.status + cold.status + warm.status == 0);
  CHECK(cold.out == bare.out);
  CHECK(warm.out == bare.out);
  CHECK_THAT(cold.err, ContainsSubstring("counts 0 3 1 1\n('"));
  CHECK_THAT(warm.err, ContainsSubstring("counts 3 0 1 1\n('"));
  CHECK(fs::is_empty(stage.directory / "tmp"));
}

TEST_CASE("activate() says so if NVIDIA's library came first, and still serves children",
          "[dropin][python]") {
  const Service service;
  const Stage stage;
  const auto [load, name] = GENERATE(table<std::string, std::string>(
      {{"CDLL(args[0])", "/libnvrtc.so"}, {"CDLL(args[1])", "/libnvJitLink.so"}}));
  const auto words = script(load + "\nassert not kiln_jit.activate()" + in_child + "report()");

  const Finished finished = run(stage.bare(words, with_package(served_by(service))));

  CHECK(finished.status == 0);
  CHECK_THAT(finished.err, ContainsSubstring("KilnWarning: Kiln cannot serve /") &&
                               ContainsSubstring(name) && ContainsSubstring("before the import") &&
                               ContainsSubstring("counts 0 1 0 0"));
}

TEST_CASE("activate() under kiln run changes nothing", "[dropin][python]") {
  const Service service;
  const Stage stage;
  const auto words = script(compile_and_link + "assert kiln_jit.activate()\nreport()");

  const Finished finished = run(stage.under_kiln(words, with_package(served_by(service))));

  CHECK_THAT(finished.err, StartsWith("counts 0 2 0 0\nkiln: 0 hits, 2 compiles, 0 fallbacks"));
}

TEST_CASE("An installation whose path has a space serves children too", "[dropin][python]") {
  const Service service;
  const Stage stage;
  const fs::path prefix = stage.directory / "my venv";
  fs::create_directories(prefix / "bin");
  fs::copy(kiln(), prefix / "bin");
  fs::create_directory_symlink(bin_directory().parent_path() / "lib", prefix / "lib");
  Environment environment = with_package(served_by(service), prefix);

  environment["KILN_HOME"] = stage.directory / "home";
  const auto words = script("assert kiln_jit.activate()" + in_child + "report()");
  CHECK(run(stage.bare(words, environment)).err == "counts 0 1 0 0\n");

  environment["KILN_HOME"] = prefix / "home";
  const Finished refused = run(stage.bare(script("assert not kiln_jit.activate()"), environment));
  CHECK(refused.status == 0);
  CHECK_THAT(refused.err, ContainsSubstring("KilnWarning") && ContainsSubstring("set KILN_HOME"));
}

TEST_CASE("activate() serves Python's GPU frameworks", "[dropin][python][gpu]") {
  require_gpu();
  const std::string module = GENERATE("cupy", "torch");
  const std::string find = "import importlib.util as u; assert u.find_spec('" + module + "')";
  if (run({{"python3", "-c", find}}).status != 0) SKIP("python3 lacks " << module);
  const PrivateHome home;
  const Stage stage;
  Environment environment = with_package(home.environment());
  environment["CUPY_CACHE_DIR"] = stage.directory / "cupy";
  environment["USE_PYTORCH_KERNEL_CACHE"] = "0";
  const std::string frameworks = source_directory() / "tests/client/dropin/frameworks.py";
  const Stage::Words activated{"python3", "-c", R"(import kiln_jit, runpy, sys
assert kiln_jit.activate()
runpy.run_path(sys.argv.pop(1))
print(kiln_jit.stats(), file=sys.stderr))",
                               frameworks, module};

  const Finished bare = run(stage.bare({"python3", frameworks, module}, environment));
  const Finished cold = run(stage.bare(activated, environment));
  const Finished warm = run(stage.bare(activated, environment));

  CAPTURE(module, bare.err, cold.err, warm.err);
  CHECK(bare.status + cold.status + warm.status == 0);
  CHECK(cold.out == bare.out);
  CHECK(warm.out == bare.out);
  CHECK_THAT(cold.err, ContainsSubstring(" fallbacks=0") && !ContainsSubstring(" compiles=0"));
  CHECK_THAT(warm.err, ContainsSubstring(" compiles=0") && !ContainsSubstring("(hits=0"));
}

}  // namespace
}  // namespace kiln::test
