#include <catch2/generators/catch_generators.hpp>

#include "tests/support/marked_kernels.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/relay.hpp"

namespace kiln::test {
namespace {

using Pieces = std::vector<std::string>;

TEST_CASE("Interim replies of a proxy are skipped, however they arrive", "[transport]") {
  const bool in_one_piece = GENERATE(false, true);
  const Service service;
  const Relay relay{service, [&](const HttpRequest& request, const Relay::Forward& forward) {
                      const Pieces pieces{"HTTP/1.1 100 Continue\r\n\r\n",
                                          "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.",
                                          "1 102 Processing\r\n\r\n", to_string(forward(request))};
                      return in_one_piece ? Pieces{join(pieces, "")} : pieces;
                    }};

  CHECK(MarkedKernels{}.faults(relay.settings(), 0, 3) == "");
  CHECK(relay.connections() == 1);
}

TEST_CASE("A reply too many is never taken for the next request's", "[transport]") {
  const Service service;
  const MarkedKernels kernels;
  REQUIRE(kernels.faults(service.settings(), 0, 2) == "");
  const std::string gave_up = to_string(HttpResponse{.status = 504});
  bool is_first = true;
  std::function<Pieces(const std::string&)> first_reply;
  SECTION("the service's, after the proxy gave up") {
    first_reply = [&](const std::string& reply) { return Pieces{gave_up, reply}; };
  }
  SECTION("a repeat that has begun to arrive") {
    first_reply = [](const std::string& reply) { return Pieces{reply + 'H', reply.substr(1)}; };
  }
  std::size_t pieces = 1;
  SECTION("a repeat that arrives while the connection is idle") {
    first_reply = [](const std::string& reply) { return Pieces{reply, reply}; };
    pieces = 2;
  }
  const Relay relay{service, [&](const HttpRequest& request, const Relay::Forward& forward) {
                      const std::string reply = to_string(forward(request));
                      return std::exchange(is_first, false) ? first_reply(reply) : Pieces{reply};
                    }};
  const Client client{relay.settings()};

  std::ignore = client.compile(kernels.request(0));
  REQUIRE(eventually([&] { return relay.pieces_sent() >= pieces; }));

  CHECK(kernels.faults(client, 1, 2) == "");
  CHECK(relay.connections() == 2);
}

}  // namespace
}  // namespace kiln::test
