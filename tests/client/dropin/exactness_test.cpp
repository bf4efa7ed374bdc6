// Whatever a program passes, and wherever its compiler comes from, it gets under `kiln run` what it
// would get bare. KILN_PROPERTY_STEPS is how many random programs are tried, and KILN_PROPERTY_SEED
// makes them others.

#include <catch2/generators/catch_generators.hpp>
#include <iostream>
#include <set>

#include "client/dropin/shim/library_variables.hpp"
#include "core/base/text.hpp"
#include "tests/client/dropin/scene.hpp"
#include "tests/support/private_home.hpp"
#include "tests/support/property.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;

/// Runs odd_calls.py bare and under `kiln run`, and gives the last line of `--stats`.
std::string compare_odd_calls(const Service& service, const std::string& seed, unsigned count) {
  const fs::path nvrtc = find_below(toolkit_directory(), "libnvrtc");
  const fs::path nvjitlink = find_below(toolkit_directory(), "libnvJitLink");
  Environment environment = served_by(service);
  environment["LD_LIBRARY_PATH"] =
      fmt::format("{}:{}", nvrtc.parent_path().string(), nvjitlink.parent_path().string());
  const Stage stage;
  const Stage::Words words{source_directory() / ".env/tools/bin/python",
                           source_directory() / "tests/client/dropin/odd_calls.py",
                           nvrtc.extension().string().substr(1), seed, std::to_string(count)};

  const Finished bare = run(stage.bare(words, environment));
  const Finished ours = run(stage.under_kiln(words, environment));

  INFO(bare.err << ours.err);
  REQUIRE(bare.status == 0);
  REQUIRE(ours.status == 0);
  const auto expected = split(bare.out, '\n');
  const auto got = split(ours.out, '\n');
  REQUIRE(got.size() == expected.size());
  for (std::size_t line = 0; line < got.size(); ++line) CHECK(got[line] == expected[line]);
  return std::string{split(ours.err, '\n').back()};
}

TEST_CASE("Blanks in options and names that are in memory mean what they do bare",
          "[dropin][toolkits]") {
  CHECK_THAT(compare_odd_calls(Service{}, "known", 0), ContainsSubstring(" 7 fallbacks"));
}

// Before 12.9, a repeated option is an error.
TEST_CASE("Warnings of repeated options bring none of the default architecture with them",
          "[dropin][toolkits][from-12.9]") {
  CHECK_THAT(compare_odd_calls(Service{}, "repeats", 0), ContainsSubstring("0 hits, 1 compile"));
}

TEST_CASE("Random spellings of options and random names give what they do bare",
          "[dropin][differential][toolkits]") {
  const unsigned programs = from_environment("KILN_PROPERTY_STEPS", 150);
  const unsigned first_seed = from_environment("KILN_PROPERTY_SEED", 1);
  const Service service;

  constexpr unsigned batch = 250;
  for (unsigned done = 0; done < programs; done += batch) {
    const std::string seed = std::to_string(first_seed + done / batch);
    CAPTURE(seed);
    std::cout << compare_odd_calls(service, seed, std::min(batch, programs - done)) << '\n';
  }
  // A drop-in that left everything to the real library would pass too.
  CHECK(service.stat("compiles") > programs / 5);
  CHECK(service.stat("links") > programs / 200);
}

TEST_CASE("Options that the real libraries refuse are refused under kiln run",
          "[dropin][toolkits]") {
  const Service service;
  const Stage stage;
  const auto words = python(R"(
nvrtc, linker = map(CDLL, args)
assert build(nvrtc, kernel(), "-dc", "-dw").status != 0
ltoir = build(nvrtc, kernel(), "-arch=sm_90", "-dlto").ltoir
assert link(linker, LTOIR, ltoir, "-lto", "-ftz=1") == 0
assert link(linker, LTOIR, ltoir, "-lto", "-ftz=true") != 0)",
                            {find_below(toolkit_directory(), "libnvrtc"),
                             find_below(toolkit_directory(), "libnvJitLink")});
  stage.run_alike(words, served_by(service));
  CHECK(service.stat("compiles") == 1);
  CHECK(service.stat("links") == 1);
}

TEST_CASE("With line information, a log names the program as the caller did", "[dropin]") {
  const Service service;
  const auto words = python(R"py(
for option in "-G", "--generate-line-info":
    assert build(CDLL(args[0]), "#include <gone.h>", option, name="agent").log.startswith(b"agent(1)"))py",
                            {find_below(toolkit_directory(), "libnvrtc")});
  CHECK_THAT(Stage{}.run_alike(words, served_by(service)),
             ContainsSubstring("2 compile errors, 0 fallbacks"));
}

TEST_CASE("After an error of ptxas, the program has the PTX that the log refers to", "[dropin]") {
  const Service service;
  const auto words = python(R"py(
failed = build(CDLL(args[0]), '__global__ void k() { asm("no.such.op;"); }', "-arch=sm_90")
assert b"ptxas" in failed.log and b"no.such.op" in failed.ptx)py",
                            {find_below(toolkit_directory(), "libnvrtc")});
  CHECK_THAT(Stage{}.run_alike(words, served_by(service)), ContainsSubstring(" 1 fallback"));
}

TEST_CASE("A program that reuses the number of Kiln's socket finds no request in its own",
          "[dropin]") {
  const Service service;
  const auto words = python(R"py(
nvrtc = CDLL(args[0])
build(nvrtc, kernel(1))
os.closerange(3, 256)
ends = [end for _ in range(8) for end in socket.socketpair()]
build(nvrtc, kernel(2))
print("readable or closed:", len(select.select(ends, [], [], 0)[0])))py",
                            {find_below(toolkit_directory(), "libnvrtc")});
  CHECK_THAT(Stage{}.run_alike(words, served_by(service)),
             ContainsSubstring("0 hits, 2 compiles, 0 fallbacks"));
}

TEST_CASE("Every variable that NVIDIA's libraries read is harmless, or keeps the work local",
          "[dropin][toolkits]") {
  // They choose threads, caches and temporary files, or nothing at all.
  std::set<std::string> known{"CUDA_CACHE_DISABLE",
                              "LIBNVVM_DISABLE_CONCURRENT_API",
                              "LLVM_IGNORED_ENV_VAR",
                              "MAKEFLAGS",
                              "NVRTC_DISABLE_CONCURRENT_NVVM",
                              "NVRTC_DISABLE_PCH",
                              "NVRTC_INTERNAL_CONCURRENT_NVVM",
                              "NVRTC_INTERNAL_GLOBAL_LOCK",
                              "NVRTC_PCH_HEAP_SIZE",
                              "OPENSSL_ia32cap",
                              "PWD",
                              "TMPDIR",
                              "bar"};
  known.insert(dropin::library_variables.begin(), dropin::library_variables.end());
  const Stage stage;
  const Environment spied{{"LD_PRELOAD", bin_directory() / "spy/libdropin-getenv-spy.so"}};

  const std::string asked = run(stage.bare({program(), "compiles"}, spied)).err +
                            run(stage.bare({program(), "links"}, spied)).err;

  CHECK_THAT(asked, ContainsSubstring("asks for "));
  std::set<std::string> unknown;
  for (const std::string_view line : split(asked, '\n')) {
    const std::string name{line.substr(line.rfind(' ') + 1)};
    if (line.starts_with("asks for ") && !known.contains(name)) unknown.insert(name);
  }
  CHECK(unknown == std::set<std::string>{});
}

TEST_CASE("NV_NVVM_VERSION changes the code under kiln run as it does bare", "[dropin]") {
  const Service service;
  const Stage stage;
  Environment environment = served_by(service);
  const std::string usual = run(stage.under_kiln({program(), "one"}, environment)).out;
  environment["NV_NVVM_VERSION"] = "nvvm-latest";
  REQUIRE(run(stage.bare({program(), "one"}, environment)).out != usual);

  CHECK_THAT(stage.run_alike({program(), "one"}, environment),
             ContainsSubstring("NV_NVVM_VERSION is set"));
}

TEST_CASE("A module that ships NVRTC under another name keeps it, beside one that has the usual",
          "[dropin]") {
  const fs::path tools = source_directory() / ".env/tools/bin";
  const fs::path usual = find_below(toolkit_directory(), "libnvrtc");
  const fs::path other = find_below(other_toolkit("13.5"), "libnvrtc");
  const std::string renamed = "libnvrtc-0a1b2c3d.so.13";
  Stage stage;
  stage.preload = GENERATE_REF(std::string{}, dropin_named(usual.filename()));
  CAPTURE(stage.preload);
  fs::copy(other, stage.directory / renamed);
  fs::copy(other.parent_path() / "libnvrtc-builtins.so.13.5", stage.directory.path());
  stage.directory.write("module.c", R"(#include <nvrtc.h>
    int show(char* ptx) {
      nvrtcProgram program;
      int major = 0, minor = 0;
      nvrtcVersion(&major, &minor);
      nvrtcCreateProgram(&program, "__global__ void k() {}", "k.cu", 0, 0, 0);
      nvrtcCompileProgram(program, 0, 0);
      nvrtcGetPTX(program, ptx);
      nvrtcDestroyProgram(&program);
      return 100 * major + minor;
    })");
  const auto build = [&](const fs::path& nvrtc, const char* module) {
    return Stage::Words{KILN_CC,
                        "-shared",
                        "-fPIC",
                        "module.c",
                        nvrtc,
                        "-o",
                        module,
                        "-I" + (nvrtc.parent_path() / "../include").string(),
                        "-Wl,-rpath,$ORIGIN:" + usual.parent_path().string()};
  };
  for (const Stage::Words& step :
       {build(usual, "usual.so"), build(other, "shipping.so"),
        Stage::Words{tools / "patchelf", "--set-soname", renamed, renamed},
        Stage::Words{tools / "patchelf", "--replace-needed", "libnvrtc.so.13", renamed,
                     "shipping.so"},
        Stage::Words{KILN_CC, "-shared", "-fPIC", "module.c", "-o", "unlinked.so",
                     "-I" + (other.parent_path() / "../include").string()},
        Stage::Words{tools / "patchelf", "--add-needed", "./shipping.so", "--output", "indirect.so",
                     "unlinked.so"}}) {
    REQUIRE(run(stage.bare(step)).err == "");
  }
  const PrivateHome home;
  Environment environment = home.environment();
  environment["KILN_NVRTC"] = usual;
  const std::string script = R"(if True:
    import ctypes, sys
    for name in sys.argv[1:]:
        ptx = ctypes.create_string_buffer(10000)
        library = ctypes.CDLL(name, ctypes.RTLD_GLOBAL if "libnvrtc" in name else 0)
        print(hasattr(library, "show") and library.show(ptx), ptx.value))";

  CHECK_THAT(
      stage.run_alike({tools / "python", "-c", script, "./shipping.so", "./usual.so"}, environment),
      ContainsSubstring("0 hits, 2 compiles, 0 fallbacks"));
  CHECK_THAT(
      stage.run_alike({tools / "python", "-c", script, "./usual.so", "./shipping.so"}, environment),
      ContainsSubstring("2 hits, 0 compiles, 0 fallbacks"));
  CHECK_THAT(stage.run_alike({tools / "python", "-c", script, "./indirect.so"}, environment),
             ContainsSubstring("1 hit, 0 compiles, 0 fallbacks"));
  CHECK_THAT(stage.run_alike({tools / "python", "-c", script, "./" + renamed, "./unlinked.so"},
                             environment),
             ContainsSubstring("1 hit, 0 compiles, 0 fallbacks"));
}

}  // namespace
}  // namespace kiln::test
