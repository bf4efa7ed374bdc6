// Requests whose headers are larger than --cache-size.

#include <random>

#include "tests/support/marked_kernels.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/nginx.hpp"
#include "tests/support/service.hpp"

namespace kiln::test {
namespace {

/// With 12 MB of headers on disk, which compress to about 7 MB.
CompileRequest with_large_headers(const TempDir& directory) {
  CompileRequest request{
      .source = "__global__ void k() {}\n", .path = directory / "k.cu", .options = {"-arch=sm_90"}};
  std::mt19937 random{1};
  for (int number = 0; number < 40; ++number) {
    std::string letters(300'000, ' ');
    for (char& letter : letters) letter = static_cast<char>('a' + random() % 26);
    directory.write(fmt::format("{}.h", number), fmt::format("// {}\n", letters));
    request.source += fmt::format("#include \"{}.h\"\n", number);
  }
  return request;
}

TEST_CASE("Headers larger than the store get a clear answer, and evict nothing", "[faults]") {
  const Service service{{"--listen", "127.0.0.1:0", "--cache-size", "4M"}};
  const MarkedKernels others;
  REQUIRE(others.faults(service.settings(), 0, 2) == "");
  const TempDir directory;
  const CompileRequest request = with_large_headers(directory);

  SECTION("those that fit into one request are compiled, and the result is kept") {
    CHECK(Client{service.settings()}.compile(request).value().kernels.size() == 1);
    CHECK(Client{service.settings()}.compile(request).value().cached);
  }
  SECTION("those that a proxy lets through only in parts are refused") {
    const Nginx nginx{[&](const std::string& address) {
      return fmt::format(
          "server {{ listen {}; location / {{ proxy_pass {}; proxy_http_version 1.1; }}}}", address,
          service.address());
    }};
    ClientSettings settings = service.settings();
    settings.server = nginx.url();
    const Error error = error_of(Client{settings}.compile(request));
    CHECK(error.code == ErrorCode::too_large);
    CHECK_THAT(error.message, ContainsSubstring("--cache-size"));
  }

  CHECK(service.stat("evictions") == 0);
  const std::uint64_t compiles = service.stat("compiles");
  CHECK(others.faults(service.settings(), 0, 2) == "");
  CHECK(service.stat("compiles") == compiles);
}

}  // namespace
}  // namespace kiln::test
