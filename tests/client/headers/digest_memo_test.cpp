#include "client/headers/digest_memo.hpp"

#include <catch2/catch_test_macros.hpp>

#include "tests/support/files.hpp"
#include "tests/support/process.hpp"

namespace kiln::test {
namespace {

std::string settled_file(const TempDir& directory) {
  std::string file = directory.write("settled.h", "text");
  REQUIRE(eventually([&] { return Stamp::of(file).is_settled(); }));
  return file;
}

TEST_CASE("A settled file's digest is remembered for other processes, under its stamp alone",
          "[headers]") {
  const TempDir directory;
  const std::string settled = settled_file(directory);
  const Stamp stamp = Stamp::of(settled);
  const BlobDigest digest = DigestMemo{directory / "memo"}.digest_of_file(settled, stamp).value();
  const DigestMemo later{directory / "memo"};
  Stamp rewritten = stamp;
  ++rewritten.changed;

  CHECK(digest == digest_of(read(settled)));
  CHECK(later.digest_of_file("/nonexistent", stamp).value() == digest);
  CHECK_FALSE(later.digest_of_file(settled, rewritten));
}

TEST_CASE("A file of an image is not taken for one with its stamp in another mount", "[headers]") {
  const Stamp stamp = Stamp::of("/bin/sh");
  if (stamp.changed % 1'000'000'000 != 0) SKIP("/bin/sh has a time that the kernel has set");
  const TempDir directory;
  REQUIRE(DigestMemo{directory / "memo"}.digest_of_file("/bin/sh", stamp));

  CHECK_FALSE(DigestMemo{directory / "memo"}.digest_of_file("/proc/version", stamp));
}

TEST_CASE("A file that was just written is read each time", "[headers]") {
  const TempDir directory;
  const DigestMemo memo{directory / "memo"};
  const std::string file = directory.write("new.h", "text");
  const Stamp stamp = Stamp::of(file);

  REQUIRE(memo.digest_of_file(file, stamp).value() == digest_of("text"));
  // On a machine that stalls for seconds, the file has settled by now.
  CHECK((!memo.digest_of_file("/nonexistent", stamp) || stamp.is_settled()));
}

TEST_CASE("A memo that is damaged or cannot be made costs only time", "[headers]") {
  const TempDir directory;
  const std::string settled = settled_file(directory);
  const Stamp stamp = Stamp::of(settled);
  const BlobDigest digest = DigestMemo{directory / "memo"}.digest_of_file(settled, stamp).value();
  std::string bytes = read(directory / "memo");
  ++bytes.at(bytes.find(digest.view()));
  directory.write("memo", bytes);

  CHECK(DigestMemo{directory / "memo"}.digest_of_file(settled, stamp).value() == digest);
  CHECK(DigestMemo{directory / "none/memo"}.digest_of_file(settled, stamp).value() == digest);
}

}  // namespace
}  // namespace kiln::test
