#include <catch2/generators/catch_generators.hpp>

#include "core/options/compile_options.hpp"
#include "tests/support/matchers.hpp"

namespace kiln::test {
namespace {

using namespace std::string_literals;
using Words = std::vector<std::string>;

Words canonical(const Words& words) {
  return to_words(parse_compile_options(words).value());
}

TEST_CASE("Every spelling of an option has one form", "[core]") {
  const Words expected{"--gpu-architecture=sm_90", "-DX=1", "--include-path=a b",
                       "--relocatable-device-code=true", "--std=c++17"};
  const Words words = GENERATE(
      Words{"-arch=sm_90", "-DX=1", "-Ia b", "-dc", "-std=c++17"},
      Words{"--std", "c++17", "-rdc=true", "-I", "a b", "-D", "X=1", "-arch", "9.0"},
      Words{"--device-c", "--define-macro=X=1", "--include-path", "a b", "--std=c++17", "-arch=90"},
      Words{"-D X=1", "-I a b", "--gpu-architecture=SM_90", "-arch=sm90", "-rdc", "true",
            "--std c++17", "--pch", "-pch-dir", "/tmp", "--no-cache", ""});
  CHECK(canonical(words) == expected);
}

TEST_CASE("Options that can override one another keep their order", "[core]") {
  CHECK(canonical({"-DX", "-UX"}) != canonical({"-UX", "-DX"}));
  CHECK(canonical({"-Ia", "-Ib"}) != canonical({"-Ib", "-Ia"}));
  CHECK(canonical({"--use_fast_math", "-ftz=false"}) !=
        canonical({"-ftz=false", "--use_fast_math"}));
  CHECK(canonical({"-w", "--restrict"}) == canonical({"--restrict", "-w"}));
}

TEST_CASE("Spellings that only Kiln takes are told from NVRTC's own", "[core]") {
  CHECK(is_spelled_for_nvrtc(Words{"-I", "a", "-Ib", "-D X", "-arch", "sm_90a", "--std=c++17",
                                   "-std=c++17", "-dc", "-Xptxas", "-v", "--unknown"}));
  const Words words =
      GENERATE(Words{"-arch=90"}, Words{"--arch=sm_90"}, Words{"-arch sm_90"}, Words{"-device-c"},
               Words{"--std", "c++17"}, Words{""}, Words{"--pch-dir="}, Words{"-I"},
               Words{"-arch=sm_80", "-arch=sm_90"});
  CHECK_FALSE(is_spelled_for_nvrtc(words));
}

TEST_CASE("A bad option is named", "[core]") {
  const auto message = [](const Words& words) {
    return error_of(parse_compile_options(words)).message;
  };
  CHECK_THAT(message({"--time=t.csv"}), ContainsSubstring("--time=t.csv\" writes files"));
  CHECK_THAT(message({"-I"}), ContainsSubstring("\"-I\" needs a value"));
  CHECK_THAT(message({"-arch=hopper"}), ContainsSubstring("\"hopper\" is not an architecture"));
  CHECK_THAT(message({"-D", "A\0B"s}), ContainsSubstring("NUL"));
}

TEST_CASE("Code runs on the GPUs that its architecture allows", "[core]") {
  const auto runs = [](std::string_view built, std::uint32_t gpu) {
    return can_run_on(parse_architecture(built).value(), {.number = gpu});
  };
  CHECK((runs("sm_80", 86) && !runs("sm_86", 80) && !runs("sm_80", 90)));
  CHECK((runs("compute_80", 120) && !runs("compute_90", 89)));
  CHECK((runs("compute_100f", 103) && !runs("compute_100f", 120)));
  CHECK((runs("sm_100a", 100) && !runs("compute_100a", 103)));
}

}  // namespace
}  // namespace kiln::test
