// A client and a service of different releases. The relay makes one side look like the other
// release.

#include <catch2/generators/catch_generators.hpp>

#include "core/base/codec.hpp"
#include "core/protocol/protocol.hpp"
#include "kiln/client.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/relay.hpp"

namespace kiln::test {
namespace {

using Pieces = std::vector<std::string>;

const CompileRequest tiny{.source = "__global__ void k() {}", .options = {"-arch=sm_90"}};

/// A struct's encoding with one more field, after all that a struct of any release so far has.
std::string with_new_field(const std::string& encoded) {
  auto fields = decode<Pieces>(encoded).value();
  fields.resize(20);
  fields.emplace_back("new");
  return encode(fields);
}

TEST_CASE("A request with a field that the service does not know is refused", "[releases]") {
  const Service service;
  const auto post = [&](const char* route, const std::string& body) {
    return service.http(
        {"POST", route, body, {{"Content-Type", std::string{protocol::media_type}}}});
  };
  const auto refusal = [&](const char* route, const std::string& body) {
    const HttpResponse response = post(route, body);
    CHECK(response.status == 400);
    return decode<Error>(response.body).value().message;
  };
  const auto unknown_field = ContainsSubstring("has a field that kilnd");
  const protocol::CompileInputs inputs{.source = tiny.source, .options = tiny.options};
  REQUIRE(post("/v1/compile", encode(protocol::CompileRequest{inputs})).status == 200);

  for (const char* route : {"/v1/compile", "/v1/explain"}) {
    CHECK_THAT(refusal(route, with_new_field(encode(protocol::CompileRequest{inputs}))),
               unknown_field);
    CHECK_THAT(refusal(route, encode(Pieces{with_new_field(encode(inputs))})), unknown_field);
    CHECK_THAT(refusal(route, encode(Pieces{encode(inputs), "", with_new_field("")})),
               unknown_field);
  }
  CHECK_THAT(refusal("/v1/link", with_new_field(encode(protocol::LinkRequest{}))), unknown_field);

  const std::string blob = with_new_field("");
  protocol::CompileRequest naming{inputs, digest_of(blob), {.blobs = {blob}}};
  CHECK_THAT(refusal("/v1/compile", encode(naming)), unknown_field);
  naming.inputs.header_tree = std::exchange(naming.file_table, std::nullopt);
  CHECK_THAT(refusal("/v1/compile", encode(naming)), unknown_field);
}

TEST_CASE("A client that is not understood says which side is older", "[releases]") {
  struct Release {
    std::string version;
    std::string verdict;
  };
  const auto release = GENERATE(Release{"0.1.9", "the service (0.1.9) is older"},
                                Release{"", "the service (0.1.0) is older"},
                                Release{"0.100.0", "is older than the service (0.100.0)"});
  const Service service;
  const Relay relay{service, [&](HttpRequest request, const Relay::Forward& forward) {
                      request.body = with_new_field(request.body);
                      HttpResponse response = forward(request);
                      response.headers.at("kiln-version") = release.version;
                      return Pieces{to_string(std::move(response))};
                    }};

  CHECK_THAT(error_of(Client{relay.settings()}.compile(tiny)).message,
             ContainsSubstring(release.verdict));
}

TEST_CASE("A field that 0.1.0 would skip is sent in a form that it refuses", "[releases]") {
  const Service service;
  const Relay relay{service, [&](HttpRequest request, const Relay::Forward& forward) {
                      std::string& type = request.headers.at("Content-Type");
                      if (type != "application/vnd.kiln.v1") type = "application/json";
                      HttpResponse response = forward(request);
                      response.headers.erase("kiln-version");
                      return Pieces{to_string(std::move(response))};
                    }};
  CHECK(Client{relay.settings()}.compile(tiny).has_value());

  ::setenv("KILN_RECACHE", "1", 1);
  const Client client{relay.settings()};
  ::unsetenv("KILN_RECACHE");

  CHECK_THAT(error_of(client.compile(tiny)).message,
             ContainsSubstring("does not know; the service (0.1.0) is older than this client"));
}

TEST_CASE("A record of a later release has the handle that its service gave it", "[releases]") {
  const Service service;
  std::string record;
  const Relay relay{
      service, [&](const HttpRequest& request, const Relay::Forward& forward) {
        HttpResponse response = forward(request);
        auto answer = std::get<protocol::Answer>(decode<protocol::Reply>(response.body).value());
        record = with_new_field(encode(answer.products.at(0).record));
        const Pieces product{record, answer.products[0].bytes};
        response.body = '\0' + encode(Pieces{encode(Pieces{encode(product)})});
        return Pieces{to_string(std::move(response))};
      }};

  const Handle handle = Client{relay.settings()}.compile(tiny).value().handle;

  CHECK(handle == Handle{sha256(record)});
}

}  // namespace
}  // namespace kiln::test
