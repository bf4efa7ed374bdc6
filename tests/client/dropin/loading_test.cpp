// However and whenever a program loads its compiler, it gets the one that it would have had.

#include "tests/client/dropin/scene.hpp"
#include "tests/support/private_home.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;

fs::path usual(std::string_view stem) {
  return find_below(toolkit_directory(), stem);
}

TEST_CASE("NVRTC and nvJitLink are served by whichever name they are loaded",
          "[dropin][toolkits]") {
  const Service service;
  const Stage stage;
  const fs::path nvrtc = usual("libnvrtc");
  const fs::path linker = usual("libnvJitLink");
  fs::create_symlink(nvrtc, stage.directory / "libnvrtc.so");
  fs::create_symlink(linker, stage.directory / "libnvJitLink.so");
  Environment environment = served_by(service);
  environment["LD_LIBRARY_PATH"] =
      join(Stage::Words{stage.directory.path(), nvrtc.parent_path(), linker.parent_path()}, ":");
  const auto check_served = [&](const std::string& load, const Stage::Words& names,
                                const std::string& counts) {
    CAPTURE(load, names);
    const std::string code = fmt::format(R"(nvrtc, linker = ({} for name in args)
link(linker, CUBIN, build(nvrtc, kernel(), "-arch=sm_90", "-dc").cubin))",
                                         load);
    CHECK_THAT(stage.run_alike(python(code, names), environment), StartsWith(counts));
  };
  const std::string hits = "kiln: 2 hits, 0 compiles, 0 fallbacks";

  check_served("CDLL(name)", {"libnvrtc.so", "libnvJitLink.so"}, "kiln: 0 hits, 2 compiles, 0 f");
  check_served("CDLL(name)", {nvrtc.filename(), linker.filename()}, hits);
  check_served("CDLL(name, os.RTLD_DEEPBIND)", {nvrtc, linker}, hits);
  check_served("CDLL(name, os.RTLD_GLOBAL) and CDLL(None)", {nvrtc, linker}, hits);
}

TEST_CASE("Two major versions and an old wheel in one process are each served as themselves",
          "[dropin]") {
  const PrivateHome home;
  const auto words = python(R"(
for nvrtc in [CDLL(name, os.RTLD_GLOBAL) for name in args]:
    build(nvrtc, kernel(), "-arch=sm_90"))",
                            {find_below(other_toolkit("12.4"), "libnvrtc"), usual("libnvrtc"),
                             find_below(other_toolkit("12.9"), "libnvrtc")});

  CHECK_THAT(Stage{}.run_alike(words, home.environment()),
             ContainsSubstring("kiln: 0 hits, 3 compiles, 0 fallbacks"));
}

TEST_CASE("A library's constructor is served", "[dropin]") {
  const PrivateHome home;
  const Stage stage;
  const std::string module = bin_directory() / "spy/libdropin-module.so";
  const auto by_dlopen = python("CDLL(args[0])", {module});
  const Stage::Words at_start{"sh", "-c", R"(LD_PRELOAD="$LD_PRELOAD $0" exec env true)", module};

  CHECK_THAT(stage.run_alike(by_dlopen, home.environment()),
             ContainsSubstring("kiln: 0 hits, 2 compiles, 0 fallbacks"));
  CHECK_THAT(stage.run_alike(by_dlopen, home.environment()),
             ContainsSubstring("kiln: 2 hits, 0 compiles, 0 fallbacks"));
  // Once in `env`, and once in `true`.
  CHECK_THAT(stage.run_alike(at_start, home.environment()),
             ContainsSubstring("kiln: 4 hits, 0 compiles, 0 fallbacks"));
}

TEST_CASE("A program can unload NVRTC and load it again, any number of times", "[dropin]") {
  const Service service;
  const auto words = python(R"py(
import _ctypes
for _ in range(20):
    nvrtc = CDLL(args[0])
    build(nvrtc, kernel())
    _ctypes.dlclose(nvrtc._handle)
print("still loaded:", os.path.realpath(args[0]) in open("/proc/self/maps").read()))py",
                            {usual("libnvrtc")});

  CHECK_THAT(Stage{}.run_alike(words, served_by(service)),
             StartsWith("kiln: 19 hits, 1 compile, 0 fallbacks"));
}

TEST_CASE("A library that Kiln cannot attach to works as it does bare", "[dropin]") {
  const Stage stage;
  SECTION("too many are loaded") {
    const auto words = python(R"py(
import shutil
for number in range(17):
    linker = CDLL(shutil.copy(args[0], f"./copy{number}.so"))
print(linker.nvJitLinkCreate(ctypes.byref(ctypes.c_void_p()), 1, strings(["-lto"]))))py",
                              {bin_directory() / "spy/libnvJitLink.so.13"});
    CHECK_THAT(stage.run_alike(words, {}), ContainsSubstring("16 such libraries are loaded"));
  }
  SECTION("its symbol table lies among code, which the process may not write to") {
    // PR_SET_MDWE, which systemd's MemoryDenyWriteExecute sets.
    const std::string deny = "assert CDLL(None).prctl(65, *map(ctypes.c_long, (1, 0, 0, 0))) == 0";
    if (run(stage.bare(python(deny))).status != 0) SKIP("this needs Linux 6.3");
    const auto words = python(deny + "\nassert build(CDLL(args[0]), kernel()).status == 0",
                              {find_below(other_toolkit("12.4"), "libnvrtc")});
    CHECK_THAT(stage.run_alike(words, {}), ContainsSubstring("mprotect is refused"));
  }
}

TEST_CASE("A program finds only the libraries and functions that it would find bare", "[dropin]") {
  const auto words = python(R"py(
print(hasattr(CDLL(None), "nvrtcVersion"))
for name in "libnvrtc.so.12", "libnvrtc.so.13", "libnvJitLink.so.12", "libnvJitLink.so.13":
    try:
        CDLL(name, os.RTLD_NOLOAD)
    except OSError:
        print(name, "is not loaded")
nvrtc = CDLL(args[0])
print(hasattr(nvrtc, "nvrtcSetFlowCallback"), hasattr(CDLL(None), "nvrtcCompileProgram"))
place = (ctypes.c_char_p * 4)()
CDLL(None).dladdr(nvrtc.nvrtcVersion, place)
print(place[0]))py",
                            {find_below(other_toolkit("12.4"), "libnvrtc")});

  CHECK_THAT(Stage{}.run_alike(words, {}), ContainsSubstring("the program loaded NVRTC"));
}

TEST_CASE("The library that every child preloads needs libc alone", "[dropin]") {
  const Finished maps = run(Stage{}.under_kiln({"cat", "/proc/self/maps"}, {}));
  CHECK_THAT(maps.out, ContainsSubstring("libkiln-run.so") && !ContainsSubstring("libkiln-hooks") &&
                           !ContainsSubstring("libstdc++") && !ContainsSubstring("libgcc_s"));
}

TEST_CASE("The variables that release 0.2.0 printed for an image still work",
          "[dropin][toolkits]") {
  const Service service;
  Stage stage;
  stage.preload = fmt::format("{}:{}", dropin_named(usual("libnvrtc").filename()),
                              dropin_named(usual("libnvJitLink").filename()));
  Environment environment = served_by(service);
  environment["KILN_NVRTC"] = usual("libnvrtc");
  environment["KILN_NVJITLINK"] = usual("libnvJitLink");

  CHECK_THAT(stage.run_alike({program(), "links"}, environment),
             StartsWith("kiln: 0 hits, 11 compiles, 0 fallbacks"));
  CHECK_THAT(stage.run_alike({program(), "misuse"}, environment),
             ContainsSubstring("using the program's own NVRTC"));
}

TEST_CASE("A drop-in that is loaded by hand is served, with kiln run and without", "[dropin]") {
  const Service service;
  const Stage stage;
  const fs::path nvrtc = usual("libnvrtc");
  Environment environment = served_by(service);
  environment["LD_LIBRARY_PATH"] = nvrtc.parent_path();
  environment["KILN_RUN_DEADLINE_MS"] = "180000";
  const auto after_loading = [&](const std::string& first) {
    return python(R"(
CDLL(args[0])
build(CDLL(args[1]), kernel())
build(CDLL(args[1]), kernel(), "-dc", "-dw"))",
                  {first, nvrtc.filename()});
  };
  const std::string expected = run(stage.bare(after_loading(nvrtc), environment)).out;
  const auto by_hand = after_loading(dropin_named(nvrtc.filename()));

  CHECK(run(stage.bare(by_hand, environment)).out == expected);
  CHECK(service.stat("compiles") == 1);

  const Finished both = run(stage.under_kiln(by_hand, environment));
  CHECK(both.out == expected);
  CHECK_THAT(both.err, ContainsSubstring("kiln: 1 hit, 0 compiles, 1 fallback,"));
}

}  // namespace
}  // namespace kiln::test
