#include "client/session/rounds.hpp"

#include "core/base/codec.hpp"
#include "kiln/client.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/nginx.hpp"
#include "tests/support/relay.hpp"

namespace kiln::test {
namespace {

TEST_CASE("A compile takes as many rounds as its computed includes need", "[rounds]") {
  constexpr unsigned depth = 60;
  const Service service;
  const TempDir directory;
  // No scan knows `__LINE__`, so each name comes up only when the header before it is compiled.
  for (unsigned level = 1; level < depth; ++level) {
    directory.write(fmt::format("h{}.h", level),
                    fmt::format("#line {}\n#include NEXT\n", level + 1));
  }
  directory.write(fmt::format("h{}.h", depth), "extern \"C\" __global__ void deepest() {}\n");

  const auto artifact = Client{service.settings()}.compile(
      {.source = "#define S(x) #x\n#define N(n) S(h##n.h)\n#define M(n) N(n)\n"
                 "#define NEXT M(__LINE__)\n#include \"h1.h\"\n",
       .path = directory / "k.cu",
       .options = {"-arch=sm_90"}});

  CHECK(artifact.value().kernels.size() == 1);
  CHECK(service.stat("compiles") >= depth);
}

TEST_CASE("Rounds without progress come to an end", "[rounds]") {
  const Service service;
  unsigned rounds = 0;
  const Relay relay{service, [&](const HttpRequest&, const Relay::Forward&) {
                      ++rounds;
                      return std::vector{to_string(HttpResponse{
                          200,
                          {{"content-type", std::string{protocol::media_type}}},
                          encode(protocol::Reply{protocol::Need{.paths = {"/again.h"}}})})};
                    }};

  const auto error = error_of(Client{relay.settings()}.compile({.options = {"-arch=sm_90"}}));

  CHECK_THAT(error.message, ContainsSubstring("100 rounds without progress"));
  CHECK(rounds == 101);
}

TEST_CASE("An upload may take any number of rounds while it gets shorter", "[rounds]") {
  RoundProgress progress;
  protocol::Need need{.blobs = std::vector<BlobDigest>(500)};

  while (!need.blobs.empty() && progress.may_go_on(need)) need.blobs.pop_back();

  CHECK(need.blobs.empty());
}

TEST_CASE("Headers pass nginx's default limit in smaller rounds, or get advice", "[rounds]") {
  const Service service{{"--listen", "127.0.0.1:0"}};
  const Nginx nginx{[&](const std::string& address) {
    return fmt::format(
        "server {{ listen {}; location / {{ proxy_pass {}; proxy_http_version 1.1; }}}}", address,
        service.address());
  }};
  ClientSettings settings = service.settings();
  settings.server = nginx.url();
  const TempDir directory;
  CompileRequest request{.path = directory / "k.cu", .options = {"-arch=sm_90"}};
  const auto add_header = [&](unsigned number, std::size_t bytes) {
    directory.write(fmt::format("{}.h", number), fmt::format("// {}\n__global__ void k{}() {{}}\n",
                                                             std::string(bytes, 'x'), number));
    request.source += fmt::format("#include \"{}.h\"\n", number);
  };
  for (unsigned number = 0; number < 12; ++number) add_header(number, 300'000);

  CHECK(Client{settings}.compile(request).value().kernels.size() == 12);

  add_header(12, 2 * limits::mib);
  const Error error = error_of(Client{settings}.compile(request));
  CHECK(error.code == ErrorCode::too_large);
  CHECK_THAT(error.message, ContainsSubstring("client_max_body_size"));
}

}  // namespace
}  // namespace kiln::test
