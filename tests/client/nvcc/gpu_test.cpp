// Needs a GPU and an nvcc for it (KILN_TEST_NVCC), and on PATH cmake and a python3 that has PyTorch
// and CuPy.

#include "tests/support/gpu.hpp"
#include "client/gpu/device.hpp"
#include "tests/client/nvcc/project.hpp"

namespace kiln::test {
namespace {

fs::path test_file(const char* name) {
  return source_directory() / "tests/client/nvcc" / name;
}

/// Calls `build` twice, which gives the summary of `kiln run --stats`. Only the first runs steps.
void check_built_once(const Project& project,
                      const std::function<std::string(const char*)>& build) {
  CHECK_THAT(build("first"), ContainsSubstring(" 0 fallbacks"));
  const std::uint64_t steps = project.service.stat("steps");
  CHECK(steps > 0);
  const std::uint64_t whole_hits = project.service.stat("command_hits");
  CHECK_THAT(build("second"), ContainsSubstring(" 0 compiles, 0 fallbacks"));
  CHECK(project.service.stat("steps") == steps);
  CHECK(project.service.stat("command_hits") > whole_hits);
}

TEST_CASE("A CMake project with separable compilation gives the right numbers", "[nvcc][gpu]") {
  require_gpu();
  Project project;
  // Not `native`, with which nvcc asks the GPU, and no whole command is stored.
  const std::string architectures =
      "-DCMAKE_CUDA_ARCHITECTURES=" + to_string(current_gpu().value().arch).substr(3);
  check_built_once(project, [&](const char* checkout) {
    project.here = project.directory / checkout;
    fs::copy(test_file("gpu_project"), project.here, fs::copy_options::recursive);
    // The two k.cu get one name.
    project.environment["KILN_PREFIX_MAP"] =
        fmt::format("{0}=/project:{0}/one=/part:{0}/two=/part", project.here.native());
    REQUIRE(project
                .run({"cmake", "-B", "build", "-DCMAKE_CUDA_COMPILER=" + project.nvcc,
                      "-DCMAKE_CUDA_COMPILER_LAUNCHER=" + kiln(), architectures})
                .status == 0);
    const Finished built =
        project.run({kiln(), "run", "--stats", "--", "cmake", "--build", "build", "-j4"});
    INFO(built.out << built.err);
    CHECK(project.run({"build/sum"}).out == "1001 2002\n");
    return built.err;
  });
}

TEST_CASE("Python's nvcc-based JITs give the right numbers under kiln run", "[nvcc][gpu]") {
  require_gpu();
  const std::string framework = GENERATE("torch", "cupy");
  if (run({{"python3", "-c", "import " + framework}}).status != 0)
    SKIP("python3 lacks " << framework);
  // With NVRTC, which the frameworks use too.
  Project project{"13.2", {"--toolkit", toolkit_directory()}};
  project.environment["CUDA_HOME"] = project.toolkit;
  project.environment["KILN_RUN_DEADLINE_MS"] = "180000";
  project.environment["TORCH_EXTENSIONS_DIR"] = project.environment["CUPY_CACHE_DIR"] =
      project.directory / "cache";

  check_built_once(project, [&](const char*) {
    fs::remove_all(project.directory / "cache");
    const Finished ran =
        project.run({kiln(), "run", "--stats", "--", "python3", test_file("jits.py"), framework});
    INFO(ran.err);
    CHECK(ran.out == "[0.0, 3.0, 6.0, 9.0]\n");
    return ran.err;
  });
}

}  // namespace
}  // namespace kiln::test
