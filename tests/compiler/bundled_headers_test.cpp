#include "service/toolkits/toolkit_search.hpp"
#include "tests/support/nvrtc/bare_nvrtc.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

const std::string needs_headers =
    storing("sizeof(__half) + cuda::std::is_same<int, int>::value",
            "#include <cuda_fp16.h>\n#include <cuda/std/type_traits>\n");

// Hidden, since the build's own toolkit is older.
TEST_CASE("An NVRTC that is installed alone compiles with the headers that it carries",
          "[.][compiler][toolkits][from-13.3]") {
  const TempDir disk;
  const auto real = find_toolkit(toolkit_directory()).value();
  fs::create_directory(disk / "lib");
  for (const fs::path library : {real.nvrtc, real.builtins}) {
    fs::create_symlink(library, disk / "lib" / library.filename());
  }
  Kiln kiln{{"--toolkit", disk.path()}};

  CHECK(kiln.stored_number({.source = needs_headers}) == 3);
  CHECK_THAT(kiln.service.get("/v1/toolkits").body, !ContainsSubstring("CCCL is missing"));

  kiln.service.restart();
  CHECK(kiln.stored_number({.source = needs_headers}) == 3);
  CHECK(kiln.service.stat("compiles") == 0);
}

TEST_CASE("The option --use-bundled-headers is taken, and writes nothing", "[compiler]") {
  const TempDir disk;
  const Kiln kiln;

  for (const fs::path& directory : {disk / "one", disk / "other"}) {
    CHECK(kiln.stored_number({.source = needs_headers,
                              .options = {"--use-bundled-headers=" + directory.string()}}) == 3);
  }

  CHECK(kiln.service.stat("compiles") == 1);
  CHECK(fs::is_empty(disk.path()));
}

}  // namespace
}  // namespace kiln::test
