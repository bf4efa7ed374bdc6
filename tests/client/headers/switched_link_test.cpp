// This program is linked with --wrap=fstatat, so that a test can count the client's looks at
// the disk, or act right after one.

#include <sys/stat.h>

#include <catch2/generators/catch_generators.hpp>
#include <functional>

#include "client/headers/disk.hpp"
#include "core/base/text.hpp"
#include "tests/support/nvrtc/bare_nvrtc.hpp"

namespace {
thread_local std::function<void(std::string_view path)> after_stat;
}

// NOLINTBEGIN(bugprone-reserved-identifier)
#if __GLIBC_PREREQ(2, 33)
extern "C" int __real_fstatat(int directory, const char* path, struct stat* status, int flags);

extern "C" int __wrap_fstatat(int directory, const char* path, struct stat* status, int flags) {
  const int result = __real_fstatat(directory, path, status, flags);
  if (after_stat) after_stat(path);
  return result;
}
#else  // `fstatat` is an inline function that calls this one.
extern "C" int __real___fxstatat(int version, int directory, const char* path, struct stat* status,
                                 int flags);

extern "C" int __wrap___fxstatat(int version, int directory, const char* path, struct stat* status,
                                 int flags) {
  const int result = __real___fxstatat(version, directory, path, status, flags);
  if (after_stat) after_stat(path);
  return result;
}
#endif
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

TEST_CASE("A hit behind many -I directories does not look for every header in each", "[headers]") {
  constexpr int headers = 150;
  constexpr int directories = 20;
  const std::string ending = GENERATE(".h", "/all.h");
  const Kiln kiln;
  const TempDir disk;
  CompileRequest request{.emit = Kind::ptx};
  for (int i = 0; i < directories; ++i) {
    request.options.push_back("-I" +
                              disk.write(fmt::format("d{}/other.h", i), "").parent_path().string());
  }
  std::string includes;
  fs::path newest;
  for (int i = 0; i < headers; ++i) {
    newest =
        disk.write(fmt::format("d{}/h{}{}", directories - 1, i, ending), "#undef V\n#define V 1\n");
    includes += fmt::format("#include <h{}{}>\n", i, ending);
  }
  request.source = storing("V", includes);
  const Handle one = kiln.compile(request).value().handle;
  REQUIRE(eventually([&] { return Stamp::of(newest).is_settled(); }));

  const Client client = kiln.newcomer();
  int looks = 0;
  after_stat = [&](std::string_view) { ++looks; };
  const auto hit = client.compile(request);
  after_stat = nullptr;
  CHECK(hit.value().cached);
  CHECK(looks < headers * directories / 2);

  // A header that shadows the last is seen, also one whose link only now leads to a file.
  const fs::path shadow = disk / fmt::format("d3/h{}{}", headers - 1, ending);
  fs::create_directories(shadow.parent_path());
  fs::create_symlink(disk / "later.h", shadow);
  CHECK(client.compile(request).value().handle == one);
  disk.write("later.h", "#undef V\n#define V 2\n");
  CHECK(client.compile(request).value().handle != one);
  CHECK(kiln.stored_number(request) == 2);
}

}  // namespace
}  // namespace kiln::test
