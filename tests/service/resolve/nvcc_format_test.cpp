// The keys and results of steps as release 0.4.0 stores them, and of whole commands as 0.5.0 does.

#include <catch2/catch_test_macros.hpp>

#include "core/base/codec.hpp"
#include "core/protocol/command.hpp"
#include "service/kinds/job_request.hpp"
#include "tests/support/files.hpp"

namespace kiln::test {
namespace {

TEST_CASE("A step's key stays the same, wherever its tool lies", "[formats]") {
  const TempDir directory;
  const auto store = Store::open({directory / "data"}).value();
  const auto key_with = [&](const std::string& tool_path) {
    const protocol::StepRequest step{
        .tool = {"ptxas", digest_of("tool"), tool_path},
        .setting = {.arguments = {"-arch=sm_90", "k.ptx", "-o", "k.cubin"},
                    .inputs = {{"k.ptx", digest_of("code")}},
                    .outputs = {"k.cubin"},
                    .sources = {{"/k.cu", protocol::SourceStatus{1, 2}}},
                    .directory = "/kiln/cwd"}};
    const JobKind& kind = job_kind("step");
    const std::array tools{protocol::ToolkitInfo{.directory = tool_path}};
    const auto plan = kind.read_request(kind, encode(step), Encoding::binary)
                          ->plan({*store, nullptr, Tenant{}}, tools);
    return to_hex(std::get<Task>(plan.value()).key);
  };

  CHECK(key_with("/a/ptxas") == "71e698268afae6c213bc91b87fbe810e87a8e009f06ee3deac3df5f088ccc8c0");
  CHECK(key_with("/b/ptxas") == key_with("/a/ptxas"));
}

TEST_CASE("A step's stored output can still be read", "[formats]") {
  const auto output = decode<protocol::StepOutput>(from_hex("0e0000000a000000010000006b0100000078"
                                                            "010000006f"
                                                            "050000000100000056")
                                                       .value());

  REQUIRE(output);
  CHECK(output->files == std::map<std::string, std::string>{{"k", "x"}});
  CHECK(output->standard_output == "o");
  CHECK(output->variables == std::vector<std::string>{"V"});
}

TEST_CASE("A whole command's key stays the same, and its stored output can still be read",
          "[formats]") {
  const TempDir directory;
  const auto store = Store::open({directory / "data"}).value();
  const protocol::CommandRequest command{
      {"k.cu", digest_of("code"), digest_of("nvcc"), {"-c", "k.cu"}, {{"object", "k.o"}}}};
  const auto plan = command_kind.read_request(command_kind, encode(command), Encoding::binary)
                        ->plan({*store, nullptr, Tenant{}}, {});
  const auto output = decode<protocol::CommandOutput>(from_hex("0100000063"
                                                               "0100000064"
                                                               "010000006f"
                                                               "0100000065")
                                                          .value());

  CHECK(to_hex(std::get<Task>(plan.value()).key) ==
        "42be557af9aa01ecce4609f3a213995636557eb00f982ee403c9b1748848b917");
  REQUIRE(output);
  CHECK(output->code + output->depfile + output->standard_output + output->standard_error ==
        "cdoe");
}

}  // namespace
}  // namespace kiln::test
