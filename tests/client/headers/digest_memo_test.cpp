#include "client/headers/digest_memo.hpp"

#include <catch2/catch_test_macros.hpp>

#include "tests/support/files.hpp"

namespace kiln::test {
namespace {

/// A file that was settled before the tests were built, and is not the test's to change.
const std::string settled = "/bin/sh";

TEST_CASE("A settled file's digest is remembered for other processes, under its stamp alone",
          "[headers]") {
  const TempDir directory;
  const Stamp stamp = Stamp::of(settled);
  const BlobDigest digest = DigestMemo{directory / "memo"}.digest_of_file(settled, stamp).value();
  const DigestMemo later{directory / "memo"};
  Stamp rewritten = stamp;
  ++rewritten.changed;

  CHECK(digest == digest_of(read(settled)));
  CHECK(later.digest_of_file("/nonexistent", stamp).value() == digest);
  CHECK_FALSE(later.digest_of_file(settled, rewritten));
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
