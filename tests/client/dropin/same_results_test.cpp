// Under `kiln run`, a program sees what it would see bare.

#include <catch2/generators/catch_generators.hpp>
#include <set>

#include "core/base/text.hpp"
#include "tests/client/dropin/scene.hpp"
#include "tests/support/gpu.hpp"
#include "tests/support/private_home.hpp"

namespace kiln::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;

/// As "name@@version".
std::set<std::string> exports_of(const std::filesystem::path& library) {
  const Finished listed = run({{KILN_NM, "--dynamic", "--defined-only", "-j", library}});
  REQUIRE(listed.status == 0);
  std::set<std::string> names;
  for (const std::string_view name : split(listed.out, '\n')) {
    if (!name.starts_with("libnv")) names.emplace(name);  // The version's own entry.
  }
  return names;
}

}  // namespace

TEST_CASE("A C program's compiles are the same under kiln run, and hits the second time",
          "[dropin][toolkits]") {
  const Service service;
  const Stage stage;
  CHECK_THAT(stage.run_alike({program(), "compiles"}, served_by(service)),
             StartsWith("kiln: 0 hits, 8 compiles, 0 fallbacks"));
  CHECK_THAT(Stage{}.run_alike({program(), "compiles"}, served_by(service)),
             StartsWith("kiln: 8 hits, 0 compiles, 0 fallbacks"));
  CHECK(service.stat("compiles") == 8);

  CHECK_THAT(stage.run_alike({program(), "compile-errors"}, served_by(service)),
             StartsWith("kiln: 0 hits, 1 compile, 3 compile errors, 0 fallbacks"));
  CHECK_THAT(stage.run_alike({program(), "misuse"}, served_by(service)),
             ContainsSubstring("NVRTC has to judge how its options are spelled"));
}

TEST_CASE("A C program's links are the same under kiln run, and hits the second time",
          "[dropin][toolkits]") {
  const Service service;
  const Stage stage;
  CHECK_THAT(stage.run_alike({program(), "links"}, served_by(service)),
             StartsWith("kiln: 0 hits, 11 compiles, 0 fallbacks"));
  CHECK_THAT(stage.run_alike({program(), "links"}, served_by(service)),
             StartsWith("kiln: 11 hits, 0 compiles, 0 fallbacks"));
  CHECK_THAT(stage.run_alike({program(), "link-errors"}, served_by(service)),
             ContainsSubstring("using the program's own nvJitLink: "));
}

TEST_CASE("A Python program gets the same under kiln run, from the private service", "[dropin]") {
  const auto environments = source_directory() / ".env";
  const PrivateHome home;
  const Stage stage;
  // As if pip had installed them for the user. The service's own toolkit is another.
  const auto packages = stage.directory / "lib/python3.11/site-packages";
  std::filesystem::create_directories(packages);
  std::filesystem::create_directory_symlink(environments / "cuda-13.5/nvidia", packages / "nvidia");
  Environment environment = home.environment();
  environment["PYTHONUSERBASE"] = stage.directory.path();
  environment["PYTHONPATH"] = environments / "bindings";
  const Stage::Words words{environments / "tools/bin/python",
                           source_directory() / "tests/client/dropin/program.py"};

  CHECK_THAT(stage.run_alike(words, environment),
             ContainsSubstring("kiln: 0 hits, 4 compiles, 1 compile error, 2 fallbacks"));
  home.kill();
  CHECK_THAT(stage.run_alike(words, environment),
             ContainsSubstring("kiln: 4 hits, 0 compiles, 1 compile error, 2 fallbacks"));
}

TEST_CASE("Python's GPU frameworks give the same results under kiln run", "[dropin][gpu]") {
  require_gpu();
  const std::string scene = GENERATE("cupy", "torch", "cuda_core", "numba_cuda");
  DYNAMIC_SECTION(scene) {
    const std::string module = scene == "cuda_core" ? "cuda.core" : scene;
    const std::string find = "import importlib.util as u; assert u.find_spec('" + module + "')";
    if (run({{"python3", "-c", find}}).status != 0) SKIP("python3 lacks " << module);
    const PrivateHome home;
    const Stage stage;
    Environment environment = home.environment();
    environment["CUPY_CACHE_IN_MEMORY"] = "1";
    environment["USE_PYTORCH_KERNEL_CACHE"] = "0";
    const Stage::Words words{"python3", source_directory() / "tests/client/dropin/frameworks.py",
                             scene};

    const Finished bare = run(stage.bare(words, environment));
    const Finished cold = run(stage.under_kiln(words, environment));
    const Finished warm = run(stage.under_kiln(words, environment));
    CAPTURE(bare.out, bare.err);
    REQUIRE(bare.status == 0);
    CHECK(cold.out == bare.out);
    CHECK(warm.out == bare.out);
    CHECK_THAT(cold.err, ContainsSubstring("kiln: ") && !ContainsSubstring(" 0 compiles"));
    CHECK_THAT(warm.err, ContainsSubstring(" 0 compiles"));
  }
}

TEST_CASE("Under kiln run an edited header is compiled again, and a moved one is not", "[dropin]") {
  const Service service;
  const Stage here;
  const Stage there;
  here.directory.write("include/gain.h", "#define GAIN 3\n");
  there.directory.write("include/gain.h", "#define GAIN 3\n");
  const Stage::Words words{program(), "from-disk"};

  CHECK_THAT(here.run_alike(words, served_by(service)), StartsWith("kiln: 0 hits, 1 compile,"));
  CHECK_THAT(there.run_alike(words, served_by(service)), StartsWith("kiln: 1 hit, 0 compiles,"));
  there.directory.write("include/gain.h", "#warning edited\n#define GAIN 5\n");
  CHECK_THAT(there.run_alike(words, served_by(service)), StartsWith("kiln: 0 hits, 1 compile,"));
}

TEST_CASE("Threads and forked children share the service under kiln run", "[dropin]") {
  const Service service;
  const Stage stage;
  CHECK_THAT(stage.run_alike({program(), "threads"}, served_by(service)),
             ContainsSubstring(" 0 fallbacks"));
  CHECK(service.stat("compiles") == 4);

  // Bare NVRTC cannot be forked in mid-compile, so this has only a single compile to compare with.
  const std::string one = run(stage.bare({program(), "one"})).out;
  const std::string child = one.substr(0, one.find("nvrtcDestroyProgram")) + "status: 0\n";
  const Finished forked = run(stage.under_kiln({program(), "forks"}, served_by(service)));
  CHECK(forked.out == one + join(std::vector(8, child), ""));
  CHECK_THAT(forked.err, StartsWith("kiln: 16 hits, 1 compile, 0 fallbacks"));
}

TEST_CASE("A flow callback cancels a compile under kiln run", "[dropin]") {
  Service service;
  const Stage stage;
  const Stage::Words words{program(), "cancellable", "__global__ void k() {}"};
  CHECK_THAT(stage.run_alike(words, served_by(service)), StartsWith("kiln: 0 hits, 1 compile,"));

  Process waiting{
      stage.under_kiln({program(), "cancellable", read_case("never_ends.cu")}, served_by(service))};
  REQUIRE(eventually([&] { return service.stat("running") == 1; }));
  stage.directory.write("cancel", "");
  CHECK_THAT(waiting.wait().out, ContainsSubstring("NVRTC_ERROR_CANCELLED"));

  CHECK_THAT(stage.run_alike(words, served_by(service)),
             ContainsSubstring("kiln: 0 hits, 0 compiles, 0 fallbacks"));
}

TEST_CASE("The drop-ins export all of NVIDIA's names, and no others", "[dropin][toolkits]") {
  for (const char* stem : {"libnvrtc", "libnvJitLink"}) {
    const std::filesystem::path real = find_below(toolkit_directory(), stem);
    const std::filesystem::path dropin = dropin_named(real.filename());
    const auto ours = exports_of(dropin);
    const auto theirs = exports_of(real);
    REQUIRE_FALSE(theirs.empty());
    for (const std::string& name : theirs) CHECK((ours.contains(name) ? name : "") == name);
    for (const std::string& name : ours) {
      CAPTURE(name);
      CHECK((name.starts_with("nv") || name.starts_with("__nv")));
      CHECK(name.ends_with("@@" + dropin.filename().native()));
    }
  }
}

}  // namespace kiln::test
