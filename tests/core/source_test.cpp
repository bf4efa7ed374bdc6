#include <catch2/generators/catch_generators.hpp>

#include "core/base/text.hpp"
#include "core/source/file_table.hpp"
#include "core/source/header_tree.hpp"
#include "core/source/source_text.hpp"
#include "tests/support/matchers.hpp"

namespace kiln::test {
namespace {

using namespace std::string_literals;
using Words = std::vector<std::string>;

TEST_CASE("Text reads the same however it was saved", "[core]") {
  const std::string saved = GENERATE(
      "\xef\xbb\xbf"
      "a\n\xf0\x9f\x94\xa5\n"s,
      "a\r\n\xf0\x9f\x94\xa5\r\n"s, "a\r\xf0\x9f\x94\xa5\r"s,
      "\xff\xfe"
      "a\0\r\0\n\0\x3d\xd8\x25\xdd\n\0"s,
      "\xfe\xff\0a\0\n\xd8\x3d\xdd\x25\0\n"s, "\xff\xfe\0\0a\0\0\0\n\0\0\0\x25\xf5\x01\0\n\0\0\0"s);
  CHECK(decode_text(saved) == "a\n\xf0\x9f\x94\xa5\n");
}

TEST_CASE("An invalid code unit is replaced, and what follows it is kept", "[core]") {
  CHECK(decode_text("\xff\xfe\x3d\xd8\n\0"s) == "\xef\xbf\xbd\n");
  CHECK(decode_text("\0\0\xfe\xff\0\x11\0\0\0\0\0\n\0"s) == "\xef\xbf\xbd\n\xef\xbf\xbd");
  CHECK(to_valid_utf8("\xe2\x82\n") == "\xc3\xa2\xc2\x82\n");
}

TEST_CASE("Someone else's text stays on one line of valid UTF-8", "[core]") {
  CHECK(printable("caf\xe9\n\x1b[2J") == "caf\xc3\xa9\\n\\x1b[2J");
  CHECK(to_valid_utf8("\xed\xa0\x80") == "\xc3\xad\xc2\xa0\xc2\x80");
}

TEST_CASE("A header tree resolves paths as a disk would", "[core]") {
  const HeaderTree tree = HeaderTree::make({{"./a//b.h", "B"}, {"c.h", "C"}}).value();
  CHECK(tree.find("a/./b.h")->second == "B");
  CHECK(tree.find("a/../c.h")->second == "C");
  CHECK_FALSE(tree.find("missing/../c.h"));
  CHECK_FALSE(tree.find("../c.h"));
  CHECK_FALSE(tree.find("a"));
  CHECK(error_of(HeaderTree::make({{"../x.h", ""}})).code == ErrorCode::bad_request);
}

TEST_CASE("A read set agrees only with files that give the same answers", "[core]") {
  using enum FileState::Status;
  const auto file = [](std::string_view text, std::uint32_t identity) {
    return FileState{found, digest_of(text), identity};
  };
  const ReadSet reads{{{"/i/a.h", file("A", 1)}, {"/i/b.h", file("A", 2)}, {"/i/x/y.h", {}}}};
  FileTable table{{{"/i/a.h", file("A", 9)}, {"/i/b.h", file("A", 4)}, {"/i/x", {no_directory}}}};
  CHECK(compare(reads, &table).agrees());
  CHECK(compare(reads, nullptr).different == Words{"/i/a.h", "/i/b.h"});

  SECTION("an edit") {
    table.files["/i/b.h"] = file("B", 4);
  }
  SECTION("two files that became one") {
    table.files["/i/b.h"] = file("A", 9);
  }
  SECTION("a new file") {
    table.files["/i/x/y.h"] = file("Y", 5);
  }
  SECTION("no answer") {
    table.files.erase("/i/x");
  }
  CHECK_FALSE(compare(reads, &table).agrees());
}

}  // namespace
}  // namespace kiln::test
