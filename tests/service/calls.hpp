#pragma once

// Requests as a caller with only curl would make them.

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "core/base/text.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/service.hpp"

namespace kiln::test {

namespace json = boost::json;

constexpr const char* tiny_kernel = R"(extern "C" __global__ void k(int* p) { *p = 1; })";

inline HttpRequest post(std::string target, const json::object& body) {
  return {.method = "POST", .target = std::move(target), .body = json::serialize(body)};
}

/// For sm_90, unless `fields` has options of its own.
inline HttpRequest compile(std::string_view source, json::object fields = {}) {
  fields.emplace("source", source);
  fields.emplace("options", json::array{"-arch=sm_90"});
  return post("/v1/compile", fields);
}

/// A job that holds its worker until its caller leaves. Each number gives another.
inline HttpRequest endless_compile(int number = 0) {
  return compile(fmt::format("{}\n// {}", read_case("never_ends.cu"), number));
}

inline HttpRequest with(HttpRequest request, const std::string& field, std::string value) {
  request.headers[field] = std::move(value);
  return request;
}

inline std::string text_of(const json::value& value) {
  return std::string{value.as_string()};
}

/// The body of a request that must have succeeded.
inline json::object answer(const HttpResponse& response) {
  INFO(response.body);
  REQUIRE(response.status == 200);
  REQUIRE(response.headers.at("content-type") == "application/json");
  return json::parse(response.body).as_object();
}

/// A problem document as "STATUS CODE: DETAIL".
inline std::string problem(const HttpResponse& response) {
  INFO(response.status << ' ' << response.body);
  REQUIRE(response.status >= 400);
  REQUIRE(response.headers.at("content-type") == "application/problem+json");
  const json::value body = json::parse(response.body);
  CHECK(body.at("status").as_int64() == response.status);
  return fmt::format("{} {}: {}", response.status, text_of(body.at("code")),
                     text_of(body.at("detail")));
}

/// For `problem`: its status and code, and some words of its detail.
inline auto is(const std::string& status_and_code, const std::string& words = "") {
  return Catch::Matchers::Matches(fmt::format("{}: .*{}.*", status_and_code, words));
}

/// Sends a request and leaves its answer to be received.
inline HttpClient begin(const Service& service, const HttpRequest& request) {
  HttpClient client{service.address()};
  client.send(to_string(request));
  return client;
}

inline bool comes_to(const Service& service, std::string_view stat, std::uint64_t value) {
  return eventually([&] { return service.stat(stat) == value; });
}

/// What kilnd says to flags with which it must not start.
inline Finished refused_start(std::vector<std::string> flags) {
  const TempDir home;
  flags.insert(flags.begin(), bin_directory() / "kilnd");
  return run({.arguments = std::move(flags), .environment = {{"KILN_HOME", home.path()}}});
}

}  // namespace kiln::test
