#include "service/toolkits/toolkit_choice.hpp"

#include <catch2/catch_test_macros.hpp>

#include "core/base/text.hpp"

namespace kiln::test {
namespace {

using protocol::ToolkitInfo;

ToolkitInfo toolkit(Version version, std::vector<std::uint32_t> architectures) {
  const std::string name = to_string(version);
  return {.version = version,
          .fingerprint = {sha256(name)},
          .nvrtc = {version, "compiler" + name},
          .nvjitlink = {version, "linker" + name},
          .architectures = std::move(architectures)};
}

const std::vector<ToolkitInfo> loaded{toolkit({13, 2}, {80, 90, 100}), toolkit({13, 0}, {80, 90}),
                                      toolkit({12, 4}, {70, 80, 90})};

/// The version of the chosen toolkit, or the error's message.
std::string chosen(const protocol::ToolkitChoice& choice, std::string_view target,
                   const JobKind& kind = job_kind("compile"),
                   std::span<const ToolkitInfo> toolkits = loaded) {
  const auto found = choose_toolkit(toolkits, choice, parse_architecture(target).value(), kind);
  return found ? to_string((*found)->version) : found.error().message;
}

TEST_CASE("The newest toolkit that supports the target is chosen", "[choice]") {
  CHECK(chosen({}, "sm_90") == "13.2");
  CHECK(chosen({}, "sm_70") == "12.4");
  CHECK(chosen({"13"}, "sm_70") ==
        "sm_70 is not a target of CUDA 13.2 or 13.0; the valid ones are sm_80, sm_90, sm_100");
}

TEST_CASE("A toolkit is named by its version, its fingerprint or a library's build", "[choice]") {
  CHECK(chosen({"12"}, "sm_90") == "12.4");
  CHECK(chosen({"13.0"}, "sm_90") == "13.0");
  CHECK(chosen({to_hex(loaded[1].fingerprint)}, "sm_90") == "13.0");
  CHECK(chosen({"build:compiler13.0"}, "sm_90") == "13.0");
  CHECK(chosen({"build:linker13.0"}, "sm_90", job_kind("link")) == "13.0");
  CHECK(chosen({"11"}, "sm_90")
            .starts_with(
                R"(the service has no NVRTC named "11"; it has 13.2, 13.0, 12.4, so change)"));
}

TEST_CASE("A toolkit whose output the caller's driver can load comes first", "[choice]") {
  CHECK(chosen({.driver = {12, 8}}, "sm_90") == "12.4");
  CHECK(chosen({.driver = {13, 0}}, "sm_90") == "13.2");
  CHECK(chosen({.driver = {13, 0}}, "compute_90") == "13.0");
  CHECK(chosen({.driver = {12, 8}}, "sm_100") == "13.2");  // The only one with that target.
}

TEST_CASE("A toolkit is passed over if it lacks the library for the kind of job", "[choice]") {
  std::vector<ToolkitInfo> toolkits = loaded;
  toolkits[0].nvjitlink = {};
  CHECK(chosen({}, "sm_90", job_kind("compile"), toolkits) == "13.2");
  CHECK(chosen({}, "sm_90", job_kind("link"), toolkits) == "13.0");
  CHECK(chosen({}, "sm_90", job_kind("link"), {}) ==
        "the service has no nvJitLink; see kiln doctor");
}

}  // namespace
}  // namespace kiln::test
