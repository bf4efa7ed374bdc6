#include "cache/shared/valkey/address.hpp"
#include "tests/support/matchers.hpp"

namespace kiln::test {

TEST_CASE("A Valkey password may hold characters that a URL may not", "[shared]") {
  const auto password = [](const std::string& text) {
    const auto address = parse_valkey_address("VALKEY://:" + text + "@a,[fe80::1%eth0]:7/1/");
    CHECK(to_string(address.value()) == "valkey://a:6379,[fe80::1%eth0]:7");
    CHECK(address->database == 1);
    return address->login.password;
  };
  for (const char* plain : {"", "a/b?c#d", "a+b c", "[a],b", "x://y@z:", "\xc3\xa9"}) {
    CHECK(password(plain) == plain);
  }
  CHECK(password("%2f%2F%25%ff") == "//%\xff");
  CHECK(password("a%00b") == std::string{"a\0b", 3});
  CHECK(parse_valkey_address("redis+sentinel://a/b%2Fc").value().primary_name == "b/c");

  for (const char* bad : {"valkey://:%@a", "valkey://:%4@a", "valkey://:ab%4@a", "valkey://:%zz@a",
                          "valkey://:%41%@a", "valkey://%:b@a", "valkey://a//", "://a"}) {
    CHECK(error_of(parse_valkey_address(bad)).code == ErrorCode::bad_option);
  }
}

}  // namespace kiln::test
