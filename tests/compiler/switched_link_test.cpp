// This program is linked with --wrap=fstatat, so that a test can act right after the client's look.

#include <sys/stat.h>

#include <functional>

#include "client/files/disk.hpp"
#include "tests/compiler/bare_nvrtc.hpp"

namespace {
thread_local std::function<void(std::string_view path)> after_stat;
}

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" int __real_fstatat(int directory, const char* path, struct stat* status, int flags);

extern "C" int __wrap_fstatat(int directory, const char* path, struct stat* status, int flags) {
  const int result = __real_fstatat(directory, path, status, flags);
  if (after_stat) after_stat(path);
  return result;
}
// NOLINTEND(bugprone-reserved-identifier)

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("A link that is switched between stat and open, and back, is not remembered",
          "[headers]") {
  const Kiln kiln;
  const TempDir disk;
  disk.write("one.h", "#define V 1\n");
  const fs::path two = disk.write("two.h", "#define V 2\n");
  const auto point_to = [&](const char* target) {
    fs::remove(disk / "v.h");
    fs::create_symlink(target, disk / "v.h");
  };
  point_to("one.h");
  REQUIRE(eventually([&] { return Stamp::of(two).is_settled(); }));
  const CompileRequest request{
      .source = storing("V", "#include \"v.h\"\n"), .path = disk / "k.cu", .emit = Kind::ptx};
  const Client client = kiln.newcomer();

  after_stat = [&](std::string_view path) {
    if (path.ends_with("/v.h")) point_to("two.h");
  };
  const auto switched = client.compile(request);
  after_stat = nullptr;
  REQUIRE(switched.value().handle == kiln.compile(request).value().handle);
  point_to("one.h");

  CHECK(client.compile(request).value().handle == kiln.compile(request).value().handle);
  CHECK(kiln.stored_number(request) == 1);
}

}  // namespace
}  // namespace kiln::test
