#include "cache/shared/valkey/resp.hpp"

#include <utility>

#include "tests/support/matchers.hpp"

namespace kiln::test {
namespace {

std::vector<resp::Value> read_one_reply(std::string_view bytes) {
  const auto source = [&] {
    if (bytes.empty()) throw std::runtime_error{"closed"};
    return std::exchange(bytes, {});
  };
  return resp::read_replies(source, 1, 4096);
}

}  // namespace

TEST_CASE("A reply that is not Valkey's, or too large to hold, is refused", "[shared]") {
  std::string nested;
  for (int depth = 0; depth < 20; ++depth) nested += "*1\r\n";
  std::string many = "*1000\r\n";
  for (int item = 0; item < 1000; ++item) many += ":1\r\n";

  CHECK(read_one_reply("$4\r\na\r\nb\r\n").at(0).text == "a\r\nb");
  for (const auto& [bytes, cause] : {std::pair{std::string{"HTTP/1.1 400\r\n"}, "not Valkey's"},
                                     {"$1\r\nab\r\n", "longer than it says"},
                                     {"$99999999999\r\n", "too large"},
                                     {many, "too large"},
                                     {nested, "nested too deeply"},
                                     {std::string(100'000, '+'), "too long"},
                                     {"+OK\r\n+OK\r\n", "more replies than commands"}}) {
    CHECK_THROWS_WITH(read_one_reply(bytes), ContainsSubstring(cause));
  }
}

}  // namespace kiln::test
