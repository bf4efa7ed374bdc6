// Requests past a limit, requests just as large as real ones get, and callers who misbehave.

#include <thread>

#include "core/base/codec.hpp"
#include "core/protocol/protocol.hpp"
#include "core/source/file_table.hpp"
#include "tests/service/calls.hpp"
#include "tests/service/http/memory_cap.hpp"

namespace kiln::test {
namespace {

using namespace std::chrono_literals;
using limits::mib;

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  all.reserve(text.size() * times);
  while (times-- > 0) all += text;
  return all;
}

/// The binary message's error, as "CODE: MESSAGE".
std::string refusal_of(const Service& service, std::string target, std::string message) {
  const HttpRequest request{"POST", std::move(target), std::move(message)};
  const auto response =
      service.http(with(request, "Content-Type", std::string{protocol::media_type}));
  REQUIRE(response.status >= 400);
  const Error error = decode<Error>(response.body).value();
  return fmt::format("{}: {}", name_of(error.code), error.message);
}

/// Sends a byte at a time for as long as the service takes them. False if it never stops.
bool is_cut_off(HttpClient& client) {
  return eventually([&] {
    try {
      std::this_thread::sleep_for(20ms);
      client.send("a");
      return false;
    } catch (const TransportError&) {
      return true;
    }
  });
}

}  // namespace

TEST_CASE("A request past a limit of HTTP is refused by its head alone", "[http][limits]") {
  const Service service{{"--listen", "127.0.0.1:0"}};
  cap_memory(service, 64 * mib);
  const auto reply_to = [&](const std::string& fields, const std::string& body = "") {
    HttpClient client{service.address()};
    client.send(fmt::format("POST /v1/compile HTTP/1.1\r\n{}\r\n{}", fields, body));
    return problem(client.receive());
  };
  const std::string chunked = "Transfer-Encoding: chunked\r\n";

  CHECK_THAT(reply_to(fmt::format("Content-Length: {}\r\n", limits::request_bytes + 1)),
             is("413 too-large", "320 MiB"));
  CHECK_THAT(reply_to(chunked, "7fffffffffff\r\n"), is("413 too-large", "320 MiB"));
  CHECK_THAT(reply_to("Content-Length: 99999999999999999999999\r\n"), is("400 bad-request"));
  CHECK_THAT(reply_to("A: " + std::string(limits::http_head_bytes, 'a')),
             is("431 too-large", "32 KiB"));
  CHECK_THAT(reply_to(repeated("A: a\r\n", limits::http_fields + 1)),
             is("431 too-large", "100 header fields"));
  CHECK_THAT(reply_to(chunked, "1;" + std::string(2 * limits::http_head_bytes, 'a')),
             is("(400 bad-request|431 too-large)"));
  CHECK(service.http(compile(tiny_kernel)).status == 200);
}

TEST_CASE("A message past a limit is refused by that limit's name, within a memory cap",
          "[http][limits]") {
  const Service service;
  cap_memory(service, 256 * mib);
  const auto reply_to = [&](const HttpRequest& request) { return problem(service.http(request)); };
  const auto too_large = [](const char* words) { return is("413 too-large", words); };
  const std::string handle = "kiln:" + std::string(64, '0');

  CHECK_THAT(reply_to({"POST", "/v1/compile", std::string(100'000, '[')}),
             too_large("nested deeper than the limit of 16"));
  CHECK_THAT(reply_to({"POST", "/v1/compile", "[" + repeated("0,0,0,0,", 4 * mib) + "0]"}),
             too_large("1000000 values"));
  CHECK_THAT(reply_to(compile("", {{"options", json::array(limits::options + 1, "-DX")}})),
             too_large("options.*10000"));
  CHECK_THAT(reply_to(compile("", {{"names", json::array(limits::name_expressions + 1, "k")}})),
             too_large("name expressions.*10000"));
  CHECK_THAT(reply_to(compile("", {{"program", std::string(limits::path_bytes + 1, 'a')}})),
             too_large("path.*4096"));
  CHECK_THAT(
      reply_to(post("/v1/link",
                    {{"inputs", json::array(limits::link_inputs + 1, json::value(handle))}})),
      too_large("10000 inputs"));

  protocol::CompileRequest request{.inputs = {.options = {"-arch=sm_90"}}};
  const auto refusal = [&] { return refusal_of(service, "/v1/compile", encode(request)); };
  SECTION("a source") {
    request.inputs.source.assign(limits::source_bytes + 1, ' ');
    CHECK_THAT(refusal(), is("too-large", "source.*64 MiB"));
  }
  SECTION("the lists of a binary message") {
    request.inputs.names.resize(limits::message_elements + 1);
    CHECK_THAT(refusal(), is("bad-request", "1000000 elements"));
  }
  SECTION("a file table") {
    FileTable table;
    for (std::size_t i = 0; i <= limits::table_entries; ++i) table.files[fmt::format("/{}", i)];
    request.file_table = digest_of(request.envelope.blobs.emplace_back(encode(table)));
    CHECK_THAT(refusal(), is("too-large", "paths.*200000"));
  }
  CHECK(service.http(compile(tiny_kernel)).status == 200);
}

TEST_CASE("A request for which there is no memory costs only itself", "[http][limits]") {
  if (std::getenv("KILN_TEST_SANITIZER")) SKIP("a sanitizer dies when memory runs out");
  const Service service;
  cap_memory(service, 64 * mib);
  HttpClient client{service.address()};

  client.send(fmt::format("POST /v1/compile HTTP/1.1\r\nContent-Length: {}\r\n\r\n{{", 300 * mib));

  CHECK_THAT(problem(client.receive()), is("503 busy", "out of memory"));
  CHECK(service.http(compile(tiny_kernel)).status == 200);
}

TEST_CASE("A tree of headers larger than CUTLASS fits in a request", "[http][limits]") {
  const Service service;
  json::object headers{{"kernel.h", tiny_kernel}};
  const std::string text = repeated("// The size of an average header of CUTLASS.\n", 700);
  for (int i = 0; i < 1200; ++i) {
    headers[fmt::format("cutlass/{}/{}.h", i % 40, i)] = text + std::to_string(i);
  }

  const HttpRequest request = compile("#include \"kernel.h\"\n", {{"headers", std::move(headers)}});

  REQUIRE(request.body.size() > 36 * mib);
  CHECK(answer(service.http(request))["kernels"] == json::array{"k"});
}

TEST_CASE("A connection past the limit is told so, and the others go on", "[http][limits]") {
  const Service service{{"--connections", "2"}};
  const HttpRequest health{.target = "/healthz"};
  HttpClient first{service.address()};
  std::optional<HttpClient> second{service.address()};
  REQUIRE(second->call(health).status == 200);

  CHECK_THAT(problem(service.http(health)), is("503 busy", "2 connections"));
  CHECK(first.call(health).status == 200);
  second.reset();
  CHECK(eventually([&] { return service.http(health).status == 200; }));
}

TEST_CASE("A caller who drips bytes, or sends none, is cut off", "[http][limits][faults]") {
  const Service service{{"--client-timeout", "300ms"}};
  HttpClient silent{service.address()};
  HttpClient slow_head{service.address()};
  slow_head.send("GET /healthz HTTP/1.1\r\nA: ");
  CHECK(is_cut_off(slow_head));
  HttpClient slow_body{service.address()};
  slow_body.send("POST /v1/compile HTTP/1.1\r\nContent-Length: 1000000\r\n\r\n");
  CHECK(is_cut_off(slow_body));
  CHECK(silent.receive().status == 0);
}

TEST_CASE("Callers who stall or vanish hold up nobody, and leave nothing behind",
          "[http][limits][faults]") {
  const Service service{{"--listen", "127.0.0.1:0"}};
  const std::string request = to_string(compile(tiny_kernel));
  std::vector<HttpClient> callers;
  // One stops at each byte of the request, and the last does not stay for its answer.
  for (std::size_t sent = 0; sent <= request.size(); ++sent) {
    callers.emplace_back(service.address()).send(request.substr(0, sent));
  }

  CHECK(service.http(compile(tiny_kernel)).status == 200);
  callers.clear();

  CHECK(comes_to(service, "connections", 1));
  CHECK(comes_to(service, "requests", 1));
  CHECK(service.stat("compiles") == 1);
}

}  // namespace kiln::test
