#include "client/session/handle_cache.hpp"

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

TEST_CASE("The requests that a client remembers count with all their headers", "[handles]") {
  HandleCache handles{limits::mib};
  for (int i = 0; i < requests; ++i) {
    handles.put_request(handle_of(i), CompileRequest{.headers = headers_of(limits::mib / 8, i)});
  }

  int remembered = 0;
  for (int i = 0; i < requests; ++i) remembered += handles.request(handle_of(i)) ? 1 : 0;
  CHECK(remembered == 7);
  CHECK(handles.request(handle_of(requests - 1)));
}

TEST_CASE("Headers that many requests share count once", "[handles]") {
  HandleCache handles{limits::mib};
  const Headers shared = headers_of(limits::mib / 2, 0);
  for (int i = 0; i < requests; ++i) {
    handles.put_request(handle_of(i),
                        CompileRequest{.source = std::to_string(i), .headers = shared});
  }

  const auto oldest = std::get<CompileRequest>(handles.request(handle_of(0)).value());
  CHECK(oldest.source == "0");
  CHECK(oldest.headers.content() == shared.content());
}

TEST_CASE("A product larger than the bound is kept, and pushes out no request", "[handles]") {
  HandleCache handles;
  handles.put_request(handle_of(0), CompileRequest{});
  handles.put_product(handle_of(0), {.bytes = "small"});

  handles.put_product(handle_of(1), {.bytes = std::string(65 * limits::mib, 'x')});

  CHECK(handles.product(handle_of(1)) != nullptr);
  CHECK(handles.product(handle_of(0)) == nullptr);
  CHECK(handles.request(handle_of(0)));
}

}  // namespace
}  // namespace kiln::test
