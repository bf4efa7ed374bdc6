#include "client/session/origins.hpp"

#include "client/headers/header_content.hpp"
#include "core/base/text.hpp"
#include "tests/support/matchers.hpp"

namespace kiln::test {
namespace {

constexpr int requests = 40;

Handle handle_of(int number) {
  return Handle{sha256(std::to_string(number))};
}

Headers headers_of(std::size_t bytes, int number) {
  return {{"table.h", fmt::format("{}{}", std::string(bytes, ' '), number)}};
}

TEST_CASE("The requests that a client remembers count with all their headers", "[origins]") {
  Origins origins{limits::mib};
  for (int i = 0; i < requests; ++i) {
    origins.remember(handle_of(i), CompileRequest{.headers = headers_of(limits::mib / 8, i)});
  }

  int remembered = 0;
  for (int i = 0; i < requests; ++i) remembered += origins.recall(handle_of(i)) ? 1 : 0;
  CHECK(remembered == 7);
  CHECK(origins.recall(handle_of(requests - 1)));
}

TEST_CASE("Headers that many requests share count once", "[origins]") {
  Origins origins{limits::mib};
  const Headers shared = headers_of(limits::mib / 2, 0);
  for (int i = 0; i < requests; ++i) {
    origins.remember(handle_of(i), CompileRequest{.source = std::to_string(i), .headers = shared});
  }

  const auto oldest = std::get<CompileRequest>(origins.recall(handle_of(0)).value());
  CHECK(oldest.source == "0");
  CHECK(oldest.headers.content() == shared.content());
}

}  // namespace
}  // namespace kiln::test
