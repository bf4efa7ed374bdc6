#include "service/toolkits/toolkit_search.hpp"
#include "tests/support/nvrtc/bare_nvrtc.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

/// The real NVRTC with headers of the test's own, laid out as CUDA 12's wheels are.
struct OwnToolkit {
  OwnToolkit() {
    const auto real = find_toolkit(toolkit_directory()).value();
    const fs::path libraries = disk / "nvidia/cuda_nvrtc/lib";
    fs::create_directories(libraries);
    for (const fs::path library : {real.nvrtc, real.builtins}) {
      fs::create_symlink(library, libraries / library.filename());
    }
    disk.write("nvidia/cuda_runtime/include/cuda_fp16.h", "");
    kiln.emplace(Words{"--toolkit", disk.path()});
  }

  int gain() const { return kiln->stored_number({.source = storing("GAIN", includes)}); }

  static constexpr const char* includes =
      "#if __has_include(<detail/gain.h>)\n#include <detail/gain.h>\n#else\n#define GAIN "
      "1\n#endif\n";
  TempDir disk;
  std::optional<Kiln> kiln;
};

TEST_CASE_METHOD(OwnToolkit, "The next request sees a toolkit header that is installed or edited",
                 "[toolkit]") {
  const std::string header = "nvidia/cuda_runtime/include/detail/gain.h";
  CHECK(gain() == 1);

  disk.write(header, "#define GAIN 2\n");
  CHECK(gain() == 2);
  const auto time = fs::last_write_time(disk / header);
  fs::last_write_time(disk.write(header, "#define GAIN 3\n"), time);
  CHECK(gain() == 3);

  fs::remove(disk / header);
  CHECK(gain() == 1);
  CHECK(kiln->service.stat("compiles") == 3);

  disk.write("nvidia/cuda_cccl/include/cuda/std/version", "");
  disk.write("nvidia/cuda_cccl/include/detail/gain.h", "#define GAIN 4\n");
  CHECK(gain() == 4);
}

TEST_CASE_METHOD(OwnToolkit, "A toolkit is served as it was while it is being reinstalled",
                 "[toolkit]") {
  fs::rename(disk / "nvidia/cuda_nvrtc/lib", disk / "nvidia/cuda_nvrtc/away");
  disk.write("nvidia/cuda_runtime/include/detail/gain.h", "#define GAIN 2\n");
  CHECK(gain() == 1);

  fs::rename(disk / "nvidia/cuda_nvrtc/away", disk / "nvidia/cuda_nvrtc/lib");
  CHECK(gain() == 2);
}

TEST_CASE_METHOD(OwnToolkit, "An edit to a toolkit header behind a link is seen", "[toolkit]") {
  const fs::path elsewhere = disk.write("packages/gain.h", "#define GAIN 2\n");
  const fs::path header = disk / "nvidia/cuda_runtime/include/detail/gain.h";
  fs::create_directory(header.parent_path());

  SECTION("at once, if it is symbolic") {
    fs::create_symlink(elsewhere, header);
    REQUIRE(gain() == 2);
    disk.write("packages/gain.h", "#define GAIN 3\n");
    CHECK(gain() == 3);
  }
  SECTION("at the next look, if the kernel does not tell") {
    fs::create_hard_link(elsewhere, header);
    REQUIRE(gain() == 2);
    disk.write("packages/gain.h", "#define GAIN 3\n");
    CHECK(eventually([&] { return gain() == 3; }));
  }
}

}  // namespace
}  // namespace kiln::test
