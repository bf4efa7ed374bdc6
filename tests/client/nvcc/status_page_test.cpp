#include "tests/client/nvcc/project.hpp"
#include "tests/service/calls.hpp"

namespace kiln::test {
namespace {

TEST_CASE("An nvcc step shows its kernels, target and toolkit", "[nvcc]") {
  const Project project;
  project.stats_of(words_of("-c -arch=sm_90 k.cu"));

  auto activity = answer(project.service.get("/v1/activity"));
  Words targets;
  for (const json::value& job : activity["jobs"].as_array()) {
    targets.push_back(text_of(job.at("target")));
    CHECK(json::serialize(job.at("kernels")) == R"(["scale"])");
    CHECK(text_of(job.at("toolkit")) == "13.2");
  }
  std::ranges::sort(targets);
  CHECK(targets == Words{"compute_90", "host", "sm_90"});
}

}  // namespace
}  // namespace kiln::test
