// What `kiln run --stats` and `kiln doctor` tell a user whose program is not served.

#include "core/system/shared_library.hpp"
#include "tests/client/dropin/scene.hpp"
#include "tests/support/private_home.hpp"

namespace kiln::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;

std::string program_of(const std::string& version) {
  return bin_directory() / ("dropin-program-cuda-" + version);
}

/// Such as "NVRTC 12.9 (build 3f9c…)".
std::string nvrtc_build(const std::string& version) {
  const auto library = SharedLibrary::open(find_below(other_toolkit(version), "libnvrtc")).value();
  return fmt::format("NVRTC {} (build {})", version, library.build_id());
}

TEST_CASE("When nothing was served, --stats says why", "[dropin]") {
  const Stage stage;
  const auto reason_for = [&](const Stage::Words& words) {
    const std::string err = run(stage.under_kiln(words, {})).err;
    CHECK_THAT(err, StartsWith("kiln: nothing was served: "));
    return err;
  };

  CHECK_THAT(reason_for({"true"}), ContainsSubstring("no process was seen to load NVRTC"));
  CHECK_THAT(reason_for({program(), "versions"}),
             ContainsSubstring("loaded NVRTC") || ContainsSubstring("and NVRTC"));
  CHECK_THAT(reason_for({"sh", "-c", R"(NV_NVVM_VERSION= "$0" one 2>/dev/null)", program()}),
             ContainsSubstring("every call fell back: NV_NVVM_VERSION is set"));
  CHECK_THAT(reason_for(python(R"(
file = CDLL(None).memfd_create(b"library", 0)
os.write(file, open(args[0], "rb").read())
CDLL(f"/proc/self/fd/{file}"))",
                               {bin_directory() / "spy/libnvJitLink.so.13"})),
             ContainsSubstring("cannot attach to nvJitLink") && ContainsSubstring("has no file"));
}

TEST_CASE("A run is counted without a usable TMPDIR or home", "[dropin]") {
  const Service service;
  const Stage stage;
  // Not even root can make anything below a file.
  const std::string unusable = stage.directory.write("file", "") / "below";
  Environment environment = served_by(service);
  for (const char* name : {"TMPDIR", "HOME", "KILN_HOME"}) environment[name] = unusable;

  CHECK_THAT(run(stage.under_kiln({program(), "one"}, environment)).err,
             StartsWith("kiln: 0 hits, 1 compile, 0 fallbacks"));
}

TEST_CASE("A run and kiln doctor name the program's build and the service's", "[dropin]") {
  const Service service{{"--toolkit", other_toolkit("13.5")}};
  const auto doctor = [&](const std::string& command, Environment environment = {}) {
    environment.merge(served_by(service));
    const Finished finished = run({{kiln(), "doctor", "--", command}, environment});
    CHECK(finished.status == 0);
    return finished.out;
  };
  const std::string both = fmt::format("{}, and has {}", nvrtc_build("12.9"), nvrtc_build("13.5"));

  CHECK_THAT(Stage{}.run_alike({program_of("12.9"), "one"}, served_by(service)),
             ContainsSubstring(both) && ContainsSubstring("KILN_FALLBACK=local"));
  CHECK_THAT(doctor(program_of("12.9")), ContainsSubstring("the service lacks " + both) &&
                                             ContainsSubstring("the service lacks nvJitLink 12.9"));
  CHECK_THAT(doctor(program_of("13.5")),
             ContainsSubstring(nvrtc_build("13.5") + ", which the service has") &&
                 !ContainsSubstring("the service lacks"));
  CHECK_THAT(doctor("./absent"), ContainsSubstring("there is no program"));
  CHECK_THAT(doctor("sh", {{"KILN_NVRTC", "/no/libnvrtc.so.13"}}),
             ContainsSubstring("KILN_NVRTC is"));
}

TEST_CASE("For the private service, kiln doctor sees no problem in another build", "[dropin]") {
  const PrivateHome home;
  CHECK_THAT(run({{kiln(), "doctor", program_of("12.9")}, home.environment()}).out,
             ContainsSubstring(nvrtc_build("12.9") + ", which the private service will load"));
}

}  // namespace
}  // namespace kiln::test
