// Large replies and large JSON bodies under --body-memory.

#include <future>

#include "core/base/codec.hpp"
#include "core/protocol/protocol.hpp"
#include "tests/service/http/memory_cap.hpp"

namespace kiln::test {
namespace {

using limits::mib;

constexpr std::size_t result_bytes = 6 * mib;

/// A compile whose reply has a cubin of over `result_bytes`. Each number gives another.
HttpRequest large_compile(int number, const std::string& set = "") {
  const protocol::CompileRequest request{
      .inputs = {.source = fmt::format("__device__ long long table[{}] = {{{}}};\n"
                                       "__global__ void k(long long* p) {{ *p = table[*p]; }}",
                                       result_bytes / 8, number),
                 .options = {"-arch=sm_90"}},
      .envelope = {.wants_bytes = true, .set = set}};
  return with({"POST", "/v1/compile", encode(request)}, "Content-Type",
              std::string{protocol::media_type});
}

Product product_in(const HttpResponse& response) {
  REQUIRE(response.status == 200);
  const auto reply = decode<protocol::Reply>(response.body).value();
  REQUIRE((encode(reply) == response.body));
  Product product = std::get<protocol::Answer>(reply).products.at(0);
  REQUIRE(product.bytes.size() > result_bytes);
  REQUIRE(digest_of(product.bytes) == product.record.blob);
  return product;
}

bool metric_comes_to(const Service& service, std::string_view name, std::uint64_t value) {
  return eventually([&] { return service.metric(name) == value; });
}

TEST_CASE("Callers of one large result share its bytes, and none is refused", "[http][memory]") {
  const Service service{{"--body-memory", "16M"}};
  const Product product = product_in(service.http(large_compile(1)));
  const HttpRequest download{.target = "/v1/artifacts/" + to_string(handle_of(product.record))};
  constexpr unsigned each = 16;
  cap_memory(service, each * result_bytes);

  // Nobody reads until every reply is under way.
  std::vector<HttpClient> compiles;
  std::vector<HttpClient> downloads;
  for (unsigned i = 0; i < each; ++i) {
    compiles.push_back(begin(service, large_compile(1)));
    downloads.push_back(begin(service, download));
  }
  REQUIRE(comes_to(service, "hits", each));
  REQUIRE(metric_comes_to(
      service, R"(kiln_request_duration_seconds_count{route="/v1/artifacts/{handle}"})", each));
  CHECK(service.metric("kiln_body_bytes") == product.bytes.size());

  for (HttpClient& caller : compiles) {
    CHECK(product_in(caller.receive()).record.blob == product.record.blob);
  }
  for (HttpClient& caller : downloads) CHECK((caller.receive().body == product.bytes));
  CHECK(metric_comes_to(service, "kiln_body_bytes", 0));
}

TEST_CASE("A large reply waits for room, while small ones go on", "[http][memory]") {
  const Service service{{"--body-memory", "8M"}};
  std::vector<Product> products;
  for (const int number : {1, 2, 3}) {
    products.push_back(product_in(service.http(large_compile(number))));
  }
  REQUIRE(metric_comes_to(service, "kiln_body_bytes", 0));

  HttpClient slow_reader = begin(service, large_compile(1));
  REQUIRE(metric_comes_to(service, "kiln_body_bytes", products[0].bytes.size()));
  std::optional impatient = begin(service, large_compile(2));
  HttpClient patient = begin(service, large_compile(3));
  REQUIRE(metric_comes_to(service, "kiln_replies_waiting", 2));

  CHECK(service.http(compile(tiny_kernel)).status == 200);
  CHECK(service.metric("kiln_body_bytes") == products[0].bytes.size());
  impatient.reset();
  CHECK(metric_comes_to(service, "kiln_replies_waiting", 1));
  CHECK(product_in(slow_reader.receive()).record.blob == products[0].record.blob);
  CHECK(product_in(patient.receive()).record.blob == products[2].record.blob);
}

TEST_CASE("Callers who prefetch a set larger than --body-memory all get it", "[http][memory]") {
  const Service service{{"--body-memory", "8M"}};
  for (const int number : {1, 2}) product_in(service.http(large_compile(number, "model")));
  const HttpRequest prefetch{.target = "/v1/sets/model/results"};
  std::string whole;
  REQUIRE(
      eventually([&] { return (whole = service.http(prefetch).body).size() > 2 * result_bytes; }));

  std::vector<std::future<HttpResponse>> callers(4);
  for (auto& caller : callers) {
    caller = std::async(std::launch::async, [&] { return service.http(prefetch); });
  }

  for (auto& caller : callers) CHECK((caller.get().body == whole));
}

TEST_CASE("A large JSON body is not copied again and again", "[http][memory]") {
  const Service service;
  json::object headers;
  for (int i = 0; i < 64; ++i) {
    headers[fmt::format("{}.h", i)] = fmt::format("// {}{}", std::string(mib, 'x'), i);
  }
  HttpRequest request = compile(tiny_kernel, {{"headers", std::move(headers)}});
  request.target = "/v1/explain";
  cap_memory(service, 224 * mib);

  CHECK(answer(service.http(request))["would_hit"] == false);
}

}  // namespace
}  // namespace kiln::test
