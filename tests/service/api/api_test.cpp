// The HTTP interface. contract_test.py holds its shapes against the OpenAPI file.

#include "core/base/codec.hpp"
#include "core/protocol/protocol.hpp"
#include "service/encoding/base64.hpp"
#include "tests/service/calls.hpp"

namespace kiln::test {
namespace {

double metric(const std::string& metrics, const std::string& sample) {
  const std::size_t at = metrics.find(fmt::format("\n{} ", sample));
  INFO(sample);
  REQUIRE(at != std::string::npos);
  return std::stod(metrics.substr(at + sample.size() + 2));
}

json::value log_line_with(const Service& service, const std::string& text) {
  REQUIRE(eventually([&] { return service.log().find(text) != std::string::npos; }));
  const std::string log = service.log();
  json::value found;
  for (const std::string_view line : split(log, '\n')) {
    const json::value entry = json::parse(line);
    if (line.find(text) != std::string_view::npos) found = entry;
  }
  return found;
}

}  // namespace

TEST_CASE("curl is enough to compile a kernel and fetch it", "[http]") {
  if (run({.arguments = {"curl", "--version"}}).status != 0) SKIP("there is no curl");
  const Service service{{"--listen", "127.0.0.1:0"}};
  const auto curl = [](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"curl", "--silent", "--fail", "--noproxy", "*"});
    return run({.arguments = std::move(arguments)}).out;
  };

  const auto reply =
      json::parse(curl({service.address() + "/v1/compile", "-d", compile(tiny_kernel).body}));
  const std::string handle = text_of(reply.at("handle"));
  const std::string cubin = curl({service.address() + "/v1/artifacts/" + handle});

  CHECK(reply.at("kernels") == json::array{"k"});
  CHECK(cubin.starts_with("\177ELF"));
  CHECK(answer(service.get("/v1/records/" + handle))["sha256"] == to_hex(digest_of(cubin)).c_str());
}

TEST_CASE("A JSON compile takes headers and names, and a hit repeats all of its answer", "[http]") {
  const Service service;
  const HttpRequest request =
      compile("#warning untuned\n#include \"ops/fill.h\"\n",
              {{"headers", json::object{{"ops/fill.h", read_case("names.cu")}}},
               {"names", json::array{"ops::fill<float, 4>"}},
               {"program", "fill.cu"},
               {"emit", "ptx"}});

  json::object first = answer(service.http(request));
  json::object second = answer(service.http(request));

  CHECK(first["kind"] == "ptx");
  CHECK(first["names"].at("ops::fill<float, 4>") == "_ZN3ops4fillIfLi4EEEvPT_");
  CHECK_THAT(text_of(first["log"]), ContainsSubstring("fill.cu(1)"));
  CHECK(std::exchange(first["cached"], true) == false);
  CHECK(first == second);
  CHECK(service.stat("compiles") == 1);
}

TEST_CASE("A JSON link takes handles and base64", "[http]") {
  const Service service;
  const auto fragment = [&](const char* file) {
    const json::object relocatable{{"options", json::array{"-arch=sm_90", "-rdc=true"}}};
    return text_of(answer(service.http(compile(read_case(file), relocatable)))["handle"]);
  };
  const auto link = [&](const json::array& inputs) {
    return service.http(
        post("/v1/link", {{"inputs", inputs}, {"options", json::array{"-arch=sm_90"}}}));
  };
  const std::string main = fragment("link/main.cu");
  const std::string library = service.get("/v1/artifacts/" + fragment("link/lib.cu")).body;

  const json::object file{{"base64", to_base64(library)}};
  CHECK(answer(link({main, file}))["kernels"] == json::array{"k"});
  CHECK_THAT(problem(link(json::array(1, json::value(main)))), is("422 link-error", "twice"));
  CHECK_THAT(problem(link({main, json::object{{"base64", "a*b="}}})),
             is("400 bad-request", "input 2 is not valid base64"));
  CHECK_THAT(problem(link({main, json::object{{"base64", "a2lsbg"}, {"label", "notes"}}})),
             is("422 bad-input", "notes: the input is not a cubin"));
}

TEST_CASE("Base64 takes any length, line breaks and missing padding", "[http]") {
  std::string bytes;
  for (int i = 0; i < 8; ++i, bytes += static_cast<char>(i * 64)) {
    CHECK(from_base64(to_base64(bytes)) == bytes);
  }
  CHECK(from_base64("a2ls\r\nbg") == "kiln");
  CHECK_FALSE(from_base64("a2=sbg=="));
  CHECK_FALSE(from_base64("a2lsb"));
}

TEST_CASE("Each mistake gets a problem document that names it, and the connection goes on",
          "[http]") {
  const Service service;
  HttpClient client{service.address()};
  const auto reply_to = [&](const HttpRequest& request) { return problem(client.call(request)); };
  const auto body = [](const char* text) { return HttpRequest{"POST", "/v1/compile", text}; };

  CHECK_THAT(reply_to(body("")), is("400 bad-request", "not JSON"));
  CHECK_THAT(reply_to(body(R"({"source": )")), is("400 bad-request", "not JSON"));
  CHECK_THAT(reply_to(body("[]")), is("400 bad-request", "must be a JSON object"));
  CHECK_THAT(reply_to(body("{}")), is("400 bad-request", "source"));
  CHECK_THAT(reply_to(compile("", {{"option", 1}})),
             is("400 bad-request", "unknown field.*option"));
  CHECK_THAT(reply_to(compile("", {{"options", "-G"}})), is("400 bad-request", "options.*array"));
  CHECK_THAT(reply_to(compile("", {{"emit", "elf"}})), is("400 bad-.*", "elf"));
  CHECK_THAT(reply_to(compile("", {{"options", json::array{"-arch=sm_999"}}})),
             is("400 bad-architecture", "sm_999"));
  CHECK_THAT(reply_to(compile("", {{"toolkit", "9.1"}})), is("400 no-toolkit", "9.1"));
  CHECK_THAT(reply_to({.target = "/v1/artifacts/abc"}), is("400 bad-request", "not a handle"));
  CHECK_THAT(reply_to({.target = "/v1/artifacts/kiln%3A" + std::string(64, '0')}),
             is("404 handle-gone"));
  CHECK_THAT(reply_to({.target = "/v2/compile"}),
             is("404 not-found", "/v2/compile.*try POST /v1/compile"));
  CHECK_THAT(reply_to({.target = "/nowhere"}), is("404 not-found", "http-api.md"));
  CHECK_THAT(reply_to(post("/v1/toolkits", {{"path", "/"}})), is("403 forbidden", "private"));

  const HttpResponse wrong_method = client.call({.target = "/v1/compile"});
  CHECK_THAT(problem(wrong_method), is("405 bad-request"));
  CHECK(wrong_method.headers.at("allow") == "POST");

  const HttpResponse failed = client.call(compile(read_case("encoding/latin1_err.cu")));
  CHECK_THAT(problem(failed), is("422 compile-error"));
  CHECK_THAT(text_of(json::parse(failed.body).at("log")), ContainsSubstring("kernel.cu("));
}

TEST_CASE("A body gives one kernel however it is saved or sent", "[http]") {
  const Service service;
  const HttpRequest plain = compile(tiny_kernel);
  const json::value handle = answer(service.http(plain))["handle"];

  std::string utf16 = "\xFF\xFE";
  for (const char c : plain.body) utf16 += {c, '\0'};
  for (const std::string& saved : {"\xEF\xBB\xBF" + plain.body + "\r\n", utf16}) {
    CHECK(answer(service.post("/v1/compile", saved))["handle"] == handle);
  }

  HttpClient client{service.address()};
  client.send("POST /v1/compile HTTP/1.1\r\nTransfer-Encoding: chunked\r\n");
  client.send("Expect: 100-continue\r\n\r\n");
  REQUIRE(client.receive().status == 100);
  for (const char c : plain.body) client.send(fmt::format("1\r\n{}\r\n", c));
  client.send("0\r\n\r\n");
  CHECK(answer(client.receive())["handle"] == handle);

  for (const char c : to_string(plain)) client.send({&c, 1});
  CHECK(answer(client.receive())["handle"] == handle);
}

TEST_CASE("A connection is kept, and requests sent at once are answered in order", "[http]") {
  const Service service{{"--listen", "127.0.0.1:0"}};
  HttpClient client{service.address()};
  const HttpRequest health{.target = "/healthz"};

  client.send(to_string(compile(tiny_kernel)) + to_string(health) +
              to_string(compile(tiny_kernel)));
  CHECK(answer(client.receive())["cached"] == false);
  CHECK(answer(client.receive())["status"] == "alive");
  CHECK(answer(client.receive())["cached"] == true);

  SECTION("until the caller asks to close it") {
    CHECK(client.call(with(health, "Connection", "close")).headers.at("connection") == "close");
  }
  SECTION("or speaks HTTP/1.0") {
    client.send("HEAD /healthz HTTP/1.0\r\n\r\n");
    const HttpResponse head = client.receive();
    CHECK(head.headers.at("content-length") != "0");
    CHECK(head.body.empty());
  }
  SECTION("or leaves it unclear where a request ends") {
    client.send("POST /v1/compile HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n{}");
    CHECK_THAT(problem(client.receive()), is("400 bad-request", "not valid HTTP"));
  }
  SECTION("or is refused with its body unread") {
    CHECK(client.call({"POST", "/nowhere", to_string(health)}).status == 404);
  }
  CHECK(client.receive().status == 0);
}

TEST_CASE("Binary messages of the first release are still understood", "[http][formats]") {
  const auto recorded = [](const char* name) {
    return read(source_directory() / "tests/service/api/recorded" / name);
  };
  const auto answer_in = [](const std::string& body) {
    return std::get<protocol::Answer>(decode<protocol::Reply>(body).value());
  };
  const Service service;
  HttpClient client{service.address()};
  client.send(recorded("compile.request"));

  for (const std::string& body : {recorded("compile.reply"), client.receive().body}) {
    const protocol::Answer reply = answer_in(body);
    const Product& product = reply.products.at(0);
    CHECK(product.record.kind == Kind::ptx);
    CHECK(product.record.names.at("ops::fill<float, 4>") == "_ZN3ops4fillIfLi4EEEvPT_");
    CHECK(product.record.blob == digest_of(product.bytes));
    CHECK_THAT(reply.log, ContainsSubstring("untuned"));
  }
  CHECK(to_string(handle_of(answer_in(recorded("compile.reply")).products.at(0).record)) ==
        "kiln:c76f938f53a1fc743d530799f4bdbf73264a85afb01dd5a8ee9749b11cf27f2f");
  CHECK(decode<Error>(recorded("error.reply")).value().code == ErrorCode::compile_error);
}

TEST_CASE("Metrics count hits, misses, jobs and errors", "[http]") {
  const Service service;
  for (int i = 0; i < 3; ++i) answer(service.http(compile(tiny_kernel)));
  problem(service.http(compile(read_case("compiler_crash.cu"))));

  const std::string metrics = service.get("/metrics").body;
  CHECK(metric(metrics, R"(kiln_hits_total{tier="memory"})") == 2);
  CHECK(metric(metrics, R"(kiln_misses_total{reason="new_inputs"})") == 2);
  CHECK(metric(metrics, R"(kiln_job_duration_seconds_count{kind="compile"})") == 2);
  CHECK(metric(metrics, R"(kiln_request_duration_seconds_bucket{route="/v1/compile",le="+Inf"})") ==
        4);
  CHECK(metric(metrics, R"(kiln_request_errors_total{code="compiler-crash"})") == 1);
  CHECK(metric(metrics, "kiln_worker_deaths_total") == 1);
  CHECK(metric(metrics, "kiln_saved_seconds_total") > 0);
  CHECK(metric(metrics, "kiln_jobs_queued") == 0);
  CHECK(metric(metrics, "kiln_evictions_total") == 0);
  CHECK(metric(metrics, "kiln_store_writable") == 1);
  for (const std::string_view line : split(metrics, '\n')) {
    CHECK((line.starts_with("kiln_") || line.starts_with("# ")));
  }
}

TEST_CASE("A request's id is in its answer and its log line, and a caller's text stays text",
          "[http]") {
  const Service service;
  const auto id_of = [&](const HttpRequest& request) {
    return service.http(request).headers.at("x-request-id");
  };

  CHECK(id_of(with(compile(tiny_kernel), "X-Request-Id", "build-42")) == "build-42");
  const json::value job = log_line_with(service, "build-42");
  CHECK(job.at("path") == "/v1/compile");
  CHECK(job.at("status") == 200);

  const std::string path = "/\",\"level\":\"\\\xE9";
  const std::string id = id_of(with({.target = path}, "X-Request-Id", "a \"b\""));
  CHECK_THAT(id, Catch::Matchers::Matches("[0-9a-f]+"));
  CHECK(text_of(log_line_with(service, id).at("path")) == to_valid_utf8(path));
  CHECK(id_of({.target = path}) != id);
}

}  // namespace kiln::test
