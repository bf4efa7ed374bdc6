#include "service/http/message.hpp"

#include <catch2/catch_test_macros.hpp>

namespace kiln::test {

using http::match_path;

TEST_CASE("A path fits a pattern segment by segment", "[http]") {
  CHECK(match_path("/sets", "/sets") == "");
  CHECK(match_path("/sets/{name}", "/sets/a") == "a");
  CHECK(match_path("/sets/{name}/pin", "/sets/a/pin") == "a");
  for (const char* path : {"", "/set", "/sets/", "/sets/a", "/%73ets"}) {
    CHECK_FALSE(match_path("/sets", path));
  }
  for (const char* path : {"", "/sets", "/sets/", "/sets/a", "/sets//pin", "/sets/a/b/pin"}) {
    CHECK_FALSE(match_path("/sets/{name}/pin", path));
  }
}

TEST_CASE("Escapes in a path's parameter are decoded, and all else stands for itself", "[http]") {
  CHECK(match_path("/{name}", "/a%20b%2f%2F%2541") == "a b//%41");
  CHECK(match_path("/{name}", "/a+b[\xE9]") == "a+b[\xE9]");
  CHECK(match_path("/{name}", "/100%") == "100%");
  CHECK(match_path("/{name}", "/%%41%4%zz%20%4") == "%A%4%zz %4");
}

}  // namespace kiln::test
