// The errors that a newcomer meets name their cause, and then the next step.

#include "core/toolkit/packages.hpp"
#include "shell.hpp"
#include "tests/support/private_home.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

struct Mistake {
  std::string command;  ///< For `sh`, with Kiln's programs on PATH.
  std::string cause;
  std::string next_step;
};

void check_messages(Shell& shell, const std::vector<Mistake>& mistakes) {
  shell.environment["PATH"] = bin_directory().string() + ":/usr/bin:/bin";
  shell.directory.write("k.cu", fill_source);
  for (const auto& [command, cause, next_step] : mistakes) {
    const Finished finished = shell.run({"sh", "-c", command});
    INFO(command << "\n" << finished.err);
    CHECK(finished.status != 0);
    const std::size_t at = finished.err.rfind(cause);
    CHECK((at != std::string::npos && finished.err.find(next_step, at) != std::string::npos));
  }
}

TEST_CASE("A mistake in a command is answered with the next step", "[cli]") {
  const Service service;
  Shell shell{service.address()};
  shell.directory.write("c.toml", "wrokers = 2\n");
  shell.environment["USED"] = service.data_directory();
  shell.environment["TOOLKIT"] = toolkit_directory();
  // clang-format off
  check_messages(shell, {
    {"kiln compiel", "\"compiel\" is not a command", "compile, link, "},
    {"kiln set pni", "\"pni\" is not a command", "list, pin, "},
    {"kiln compile k.cu --ouput k.cubin", "cannot read", "a value for \"--ouput\""},
    {"kiln set", "a command is needed", "list, pin, "},
    {"kiln compile k.cu --ouput=k.cubin", "--ouput", "kiln compile --help"},
    {"kiln compile k.cu --toolkit 9.9", "no NVRTC named \"9.9\"", "change --toolkit or KILN_TOOLKIT"},
    {"echo '#include \"mine.h\"' | kiln compile -", "failed to compile", "\"mine.h\" with -I"},
    {"echo '#include <cub/mine.h>' | kiln compile -", "failed to compile", "\"cub/mine.h\" with -I"},
    {"echo '#include <mine.h>' | kiln compile - -Xptxas -O3", "failed to compile", "with -I"},
    {"echo '__device__ void f(); __global__ void k() { f(); }' | kiln compile -", "failed to compile", "-rdc=true"},
    {"kiln link k.cu", "k.cu: the input is not a cubin", "compiled first"},
    {"kiln link $(kiln compile k.cu -rdc=true) -arch=sm_80", "cannot be linked for sm_80", "the same -arch"},
    {"kiln compile k.cu k.cu", "duplicate symbol", "keep one definition"},
    {"KILN_NVCC=./k.cu kiln nvcc", "KILN_NVCC is", "unset it"},
    {"kilnd --wrokers 2", "\"--wrokers 2\" is not expected", "kilnd --help"},
    {"kilnd --config k.cu", "line 1", "write lines like"},
    {"kilnd --config c.toml", "unknown setting \"wrokers\"", "kilnd --help"},
    {"KILN_HOME=k.cu/home kilnd", "cannot make the directory", "set KILN_HOME"},
    {"kilnd --listen unix:s --data \"$USED\"", "another kilnd is using it", "--data"},
    {"kilnd --listen unix:s --data d --toolkit absent", "No such file", "correct --toolkit"},
    {"kilnd --listen unix:s --data d --toolkit .", "has no libnvrtc", "pip install 'cuda-toolkit[nvrtc,"},
    {"kilnd --listen 127.0.0.1:0 --data d --tls-cert k.cu --tls-key k.cu", "TLS certificate", "a PEM file"},
    {"cp \"$(command -v kilnd)\" . && ./kilnd --listen unix:s --data d --toolkit \"$TOOLKIT\"", "cannot run", "as a whole"},
  });
  // clang-format on
}

TEST_CASE("What a toolkit lacks is answered with the package that has it", "[cli]") {
  const fs::path wheels = source_directory() / ".env/cuda-12.9/nvidia";
  const PrivateHome home;
  Shell shell{""};
  // The service resolves the path of a toolkit, but not the links inside it.
  fs::create_directory(shell.directory / "nvidia");
  fs::create_symlink(wheels / "cuda_nvrtc", shell.directory / "nvidia/cuda_nvrtc");
  shell.environment["KILND_TOOLKIT"] = shell.directory.path();
  shell.environment["KILN_HOME"] = home.path();
  const std::string cccl = "pip install 'nvidia-cuda-cccl-cu12==12.9.*'";
  const std::string runtime = "pip install 'nvidia-cuda-runtime-cu12==12.9.*'";
  // clang-format off
  check_messages(shell, {
    {"echo '#include <cuda_fp16.h>' | kiln compile -", "include directory is missing", runtime},
    {"echo '#include <cub/cub.cuh>' | kiln compile -", "CCCL is missing", cccl},
    {"echo '#include <type_traits>' | kiln compile -", "CCCL is missing", cccl},
    {"kiln compile k.cu --prune-globals", "libnvJitLink is missing", "pip install 'nvidia-nvjitlink-cu12==12.9.*'"},
  });
  // clang-format on
  CHECK_THAT(shell.output({"doctor"}), ContainsSubstring(cccl) && ContainsSubstring(runtime) &&
                                           ContainsSubstring("nvidia-nvfatbin-cu12") &&
                                           ContainsSubstring("nvidia-cuda-nvcc-cu12"));
}

TEST_CASE("The package is one for the toolkit's own installer and version", "[cli]") {
  const TempDir conda;
  conda.write("conda-meta/history", "");
  const auto advice = [](const ToolkitPart& part, const fs::path& root, Version version) {
    const std::string problem = missing_part(part, root / "lib/libnvrtc.so", version);
    return problem.substr(problem.find("; ") + 2);
  };

  CHECK(advice(parts::crt, "/venv/nvidia/cu13", {13, 2}) ==
        "run `pip install 'nvidia-cuda-crt==13.2.*'`");
  CHECK(advice(parts::device_runtime, conda / "targets/x86_64-linux", {12, 6}) ==
        "run `conda install cuda-cudart-static=12.6`");
  CHECK(advice(parts::nvfatbin, "/opt/cuda/targets/x86_64-linux", {13, 0}) ==
        "install NVIDIA's package libnvfatbin-13-0");
  CHECK(advice(parts::nvfatbin, conda.path(), {12, 1}) == "upgrade the toolkit to 12.4 or later");
  CHECK(advice(parts::device_runtime, "/venv/nvidia/cuda_nvrtc", {12, 6}) ==
        "upgrade the toolkit to 12.9 or later");
}

}  // namespace
}  // namespace kiln::test
