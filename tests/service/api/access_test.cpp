// Who may do what: tokens, roles, tenants, TLS and browsers.

#include <csignal>
#include <fstream>

#include "client/transport/connection.hpp"
#include "core/base/codec.hpp"
#include "core/source/header_tree.hpp"
#include "service/api/access.hpp"
#include "service/daemon/settings.hpp"
#include "tests/service/calls.hpp"

namespace kiln::test {
namespace {

constexpr const char* reader = "secret-of-the-reader";
constexpr const char* alice = "secret-of-alice-1234";
constexpr const char* bob = "secret-of-bob-123456";
constexpr const char* admin = "secret-of-the-admin";

/// A service on which Alice and her reader are one tenant, and Bob is another.
struct Tenants {
  explicit Tenants(std::vector<std::string> flags = {})
      : service{(flags.insert(flags.end(), {"--tokens", tokens}), flags)} {
    service.token = admin;
  }

  HttpResponse call(const char* token, const HttpRequest& request) const {
    return service.http(as(token, request));
  }
  static HttpRequest as(const char* token, const HttpRequest& request) {
    return with(request, "Authorization", fmt::format("Bearer {}", token));
  }

  TempDir directory;
  std::string tokens = directory.write(
      "tokens", fmt::format("{} alice read\n{} alice compile\n{} bob compile\n{} operators admin\n",
                            reader, alice, bob, admin));
  Service service;
};

void reload(Service& service, const std::string& logged) {
  const std::size_t before = service.log().size();
  service.process().signal(SIGHUP);
  REQUIRE(eventually([&] { return service.log().find(logged, before) != std::string::npos; }));
}

/// A self-signed certificate, which is thus its own authority.
struct Certificate {
  explicit Certificate(const std::string& names) {
    const auto openssl = source_directory() / ".env/tools/bin/openssl";
    const Finished made =
        run({.arguments = {std::filesystem::exists(openssl) ? openssl : "openssl", "req", "-x509",
                           "-newkey", "ed25519", "-noenc", "-subj", "/CN=Kiln test", "-addext",
                           "subjectAltName=" + names, "-keyout", key, "-out", file}});
    INFO(made.err);
    REQUIRE(made.status == 0);
  }

  TempDir directory;
  std::string file = directory / "certificate.pem";
  std::string key = directory / "key.pem";
};

Result<std::string> call_over_tls(const std::string& server, const std::string& authority,
                                  const HttpCall& call = {.target = "/v1/toolkits"}) {
  return Connection{{.server = server,
                     .allow_private_service = false,
                     .connect_timeout = patience,
                     .ca_file = authority}}
      .call(call);
}

/// A secret's files as the kubelet lays them out: each is a link through `..data`, itself a link
/// that an update replaces.
class SecretVolume {
 public:
  void update(const std::map<std::string, std::string>& files) {
    namespace fs = std::filesystem;
    const std::string version = fmt::format("..{}", ++updates_);
    for (const auto& [name, text] : files) {
      directory_.write(fmt::format("{}/{}", version, name), text);
      if (updates_ == 1) fs::create_symlink("..data/" + name, directory_ / name);
    }
    fs::create_directory_symlink(version, directory_ / "..data_tmp");
    fs::rename(directory_ / "..data_tmp", directory_ / "..data");
    fs::remove_all(directory_ / fmt::format("..{}", updates_ - 1));
  }
  std::string operator/(std::string_view name) const { return directory_ / name; }

 private:
  TempDir directory_;
  unsigned updates_ = 0;
};

bool comes_to_log(const Service& service, std::string_view words) {
  return eventually([&] { return service.log().find(words) != std::string::npos; });
}

Settings settings_from(std::vector<const char*> flags) {
  flags.insert(flags.begin(), {"kilnd", "--data", "unused"});
  return read_settings(flags).value();
}

}  // namespace

TEST_CASE("Each role can do its own work and no more", "[http][access]") {
  Tenants site;
  const std::string handle = text_of(answer(site.call(alice, compile(tiny_kernel)))["handle"]);
  const HttpRequest stop = post("/v1/stop", {});

  for (const char* open : {"/healthz", "/readyz", "/"}) {
    CHECK(HttpClient{site.service.address()}.call({.target = open}).status == 200);
  }
  for (const std::string& target :
       std::vector<std::string>{"/v1/artifacts/" + handle, "/v1/records/" + handle, "/v1/toolkits",
                                "/v1/stats", "/v1/activity", "/metrics"}) {
    const HttpResponse anonymous = HttpClient{site.service.address()}.call({.target = target});
    CHECK_THAT(problem(anonymous), is("401 unauthorized", "KILN_TOKEN"));
    CHECK(anonymous.headers.at("www-authenticate") == "Bearer");
    CHECK_THAT(problem(site.call("secret-of-the-reade", {.target = target})),
               is("401 unauthorized", "set KILN_TOKEN"));
    CHECK(site.call(reader, {.target = target}).status == 200);
  }
  for (const char* target : {"/v1/compile", "/v1/link", "/v1/explain"}) {
    CHECK_THAT(problem(site.call(reader, post(target, {}))), is("403 forbidden", "compile role"));
  }
  CHECK_THAT(problem(site.call(alice, stop)), is("403 forbidden", "admin role.*set KILN_TOKEN"));
  CHECK(site.call(admin, compile(tiny_kernel)).status == 200);
  CHECK(site.call(admin, stop).status == 200);
  CHECK(site.service.process().wait().status == 0);
}

TEST_CASE("A tenant can neither read nor detect another's work", "[http][access]") {
  const Tenants site;
  const HeaderTree::Files headers{{"secret.h", tiny_kernel}};
  const HttpRequest request =
      compile("#include \"secret.h\"\n",
              {{"headers", json::object{{"secret.h", tiny_kernel}}}, {"program", "secret.cu"}});
  HttpRequest explain = request;
  explain.target = "/v1/explain";
  const protocol::CompileRequest by_digest{
      .inputs = {.source = "#include \"secret.h\"\n",
                 .options = {"-arch=sm_90"},
                 .header_tree = digest_of(encode(HeaderTree::make(headers).value()))}};
  const HttpRequest probe = with({"POST", "/v1/compile", encode(by_digest)}, "Content-Type",
                                 std::string{protocol::media_type});

  // Handles follow from content, so Bob may well know the one that Alice is about to get.
  const std::string handle = text_of(answer(Service{}.http(request))["handle"]);
  const auto seen_by_bob = [&] {
    std::vector<std::string> bodies;
    for (const HttpRequest& question :
         std::vector<HttpRequest>{{.target = "/v1/artifacts/" + handle},
                                  {.target = "/v1/records/" + handle},
                                  post("/v1/link", {{"inputs", json::array(1, json::value(handle))},
                                                    {"options", json::array{"-arch=sm_90"}}}),
                                  probe}) {
      bodies.push_back(site.call(bob, question).body);
    }
    bodies.push_back(json::serialize(answer(site.call(bob, {.target = "/v1/activity"}))["jobs"]));
    return bodies;
  };

  const auto before = seen_by_bob();
  REQUIRE(answer(site.call(alice, request))["handle"] == handle.c_str());
  REQUIRE(site.call(alice, {.target = "/v1/artifacts/" + handle}).status == 200);
  CHECK(decode<protocol::Reply>(site.call(alice, probe).body).value().index() == 0);
  CHECK_THAT(site.call(alice, {.target = "/v1/activity"}).body, ContainsSubstring("secret.cu"));

  CHECK(seen_by_bob() == before);
  CHECK(answer(site.call(alice, explain))["would_hit"] == true);
  CHECK(answer(site.call(bob, explain))["would_hit"] == false);
  CHECK(answer(site.call(bob, request))["cached"] == false);
}

TEST_CASE("A read token sees no source, nor a handle that leads to some", "[http][access]") {
  const Tenants site;
  const std::string line = "int private_words = ;";
  REQUIRE_THAT(site.call(alice, compile(line, {{"program", "broken.cu"}})).body,
               ContainsSubstring(line));
  const std::string handle =
      text_of(answer(site.call(alice, compile(tiny_kernel, {{"emit", "ptx"}})))["handle"]);
  answer(site.call(alice, post("/v1/link", {{"inputs", json::array(1, json::value(handle))},
                                            {"options", json::array{"-arch=sm_90"}}})));
  for (const char* text : {"// One.", "// Two."}) {
    answer(
        site.call(alice, compile("#include \"private_words.h\"\n__global__ void private_words() {}",
                                 {{"headers", json::object{{"private_words.h", text}}}})));
  }
  const std::string start_of_handle = handle.substr(0, 12);
  const HttpRequest activity{.target = "/v1/activity"};
  REQUIRE_THAT(site.call(alice, activity).body, ContainsSubstring(line) &&
                                                    ContainsSubstring(R"(["private_words"])") &&
                                                    ContainsSubstring("header private_words.h"));

  CHECK_THAT(site.call(reader, activity).body,
             ContainsSubstring("broken.cu") && ContainsSubstring("compile-error"));
  for (const char* target :
       {"/v1/activity", "/v1/stats", "/v1/sets", "/v1/toolkits", "/metrics", "/"}) {
    const HttpResponse response = site.call(reader, {.target = target});
    CHECK(response.status == 200);
    CHECK_THAT(response.body,
               !ContainsSubstring("private_words") && !ContainsSubstring(start_of_handle));
  }
}

TEST_CASE("A tenant that fills its queue does not keep another waiting behind it",
          "[http][access]") {
  const Tenants site{{"--workers", "1", "--queue", "2"}};
  const Service& service = site.service;
  std::optional running = begin(service, Tenants::as(alice, endless_compile(0)));
  REQUIRE(comes_to(service, "running", 1));
  const std::array waiting{begin(service, Tenants::as(alice, endless_compile(1))),
                           begin(service, Tenants::as(alice, endless_compile(2)))};
  REQUIRE(comes_to(service, "queued", 2));
  CHECK_THAT(problem(site.call(alice, compile(tiny_kernel))),
             is("503 busy", "queue is full.*raise.*--queue"));

  HttpClient late = begin(service, Tenants::as(bob, compile(tiny_kernel)));
  REQUIRE(comes_to(service, "queued", 3));
  running.reset();  // The job of a caller who has vanished is given up.

  CHECK(late.receive().status == 200);
}

TEST_CASE("A tenant's uploads leave room for another's", "[http][access]") {
  const Tenants site{{"--body-memory", "1M"}};
  const HttpRequest upload =
      with(compile(tiny_kernel + std::string(200'000, ' ')), "Expect", "100-continue");
  const auto offer = [&](const char* token) {
    const std::string text = to_string(Tenants::as(token, upload));
    HttpClient client{site.service.address()};
    client.send(text.substr(0, text.size() - upload.body.size()));
    return client;
  };

  std::array held{offer(alice), offer(alice)};
  for (HttpClient& client : held) REQUIRE(client.receive().status == 100);

  CHECK_THAT(problem(offer(alice).receive()), is("503 busy", "--body-memory"));
  CHECK(site.call(alice, compile(tiny_kernel)).status == 200);
  CHECK(offer(bob).receive().status == 100);
  for (HttpClient& client : held) {
    client.send(upload.body);
    CHECK(client.receive().status == 200);
  }
  CHECK(eventually([&] { return offer(alice).receive().status == 100; }));
}

TEST_CASE("SIGHUP reloads the tokens, a bad file leaves the old ones, and none is ever logged",
          "[http][access]") {
  Tenants site{{"--log-level", "debug"}};
  const HttpRequest stats{.target = "/v1/stats"};
  HttpClient kept{site.service.address()};
  REQUIRE(kept.call(Tenants::as(alice, stats)).status == 200);

  site.directory.write("tokens", "secret-of-carol-1234 carol read\n");
  reload(site.service, "reloaded the tokens");
  CHECK(kept.call(Tenants::as(alice, stats)).status == 401);
  CHECK(site.call("secret-of-carol-1234", stats).status == 200);

  site.directory.write("tokens", "\ncarol read secret-of-carol-5678\n");
  reload(site.service, "line 2");
  CHECK(site.call("secret-of-carol-1234", stats).status == 200);

  site.call(bob, {.target = "/v1/stats?token=secret-in-a-query"});
  site.service.stop();
  CHECK_THAT(site.service.log(), ContainsSubstring(R"("tenant":"carol")"));
  CHECK_THAT(site.service.log(), !ContainsSubstring("secret-"));
}

TEST_CASE("A new token file is taken without a signal, unless it is broken", "[http][access]") {
  SecretVolume secret;
  secret.update({{"tokens", fmt::format("{} team read\n", alice)}});
  const Service service{{"--tokens", secret / "tokens"}};
  const auto admits = [&](const char* token) {
    return service.http(Tenants::as(token, {.target = "/v1/stats"})).status == 200;
  };
  REQUIRE(admits(alice));

  secret.update({{"tokens", fmt::format("{} team read\n", bob)}});
  CHECK(eventually([&] { return admits(bob); }));
  CHECK_FALSE(admits(alice));

  secret.update({{"tokens", fmt::format("{} team\n", alice)}});
  CHECK(comes_to_log(service, "line 1: expected TOKEN TENANT ROLE"));
  CHECK(admits(bob));

  std::ofstream{secret / "tokens"} << alice << " team read\n";  // In place, as an editor may.
  CHECK(eventually([&] { return admits(alice); }));
}

TEST_CASE("A new certificate is taken without a signal, unless it is broken", "[http][access]") {
  const Certificate first{"IP:127.0.0.1"};
  const Certificate second{"IP:127.0.0.1"};
  SecretVolume secret;
  secret.update({{"tls.crt", read(first.file)}, {"tls.key", read(first.key)}});
  const Service service{{"--listen", "127.0.0.1:0", "--tls-cert", secret / "tls.crt", "--tls-key",
                         secret / "tls.key"}};
  const auto presents = [&](const Certificate& certificate) {
    return call_over_tls(service.address(), certificate.file).has_value();
  };

  secret.update({{"tls.crt", read(second.file)}, {"tls.key", read(first.key)}});
  CHECK(comes_to_log(service, "the old one still holds"));
  CHECK(presents(first));

  secret.update({{"tls.crt", read(second.file)}, {"tls.key", read(second.key)}});
  CHECK(eventually([&] { return presents(second); }));
  CHECK_FALSE(presents(first));
}

TEST_CASE("A token file is read as people save it, and a mistake is named by its line",
          "[http][access]") {
  using api::Tokens;
  const auto saved =
      Tokens::parse(fmt::format("{}{}\tml  admin # on call\r\n\r\n# x", "\xEF\xBB\xBF", alice));
  REQUIRE(saved.value().size() == 1);
  CHECK(saved->find(alice)->tenant.name == "ml");
  CHECK(saved->find(alice)->role == api::Role::admin);
  CHECK(saved->find(alice)->token_name == "line 1");

  const auto mistake = [](const std::string& line) {
    return error_of(Tokens::parse(fmt::format("{} ml read\n{}", alice, line))).message;
  };
  CHECK_THAT(mistake("short ml read"), ContainsSubstring("line 2: a token is at least 16"));
  CHECK_THAT(mistake(fmt::format("{} ml", bob)), ContainsSubstring("TOKEN TENANT ROLE"));
  CHECK_THAT(mistake(fmt::format("{} m/l read", bob)), ContainsSubstring("a tenant is"));
  CHECK_THAT(mistake(fmt::format("{} ml read <ci>", bob)), ContainsSubstring("a name is at most"));
  CHECK_THAT(mistake(fmt::format("{0} ml read {0}", bob)),
             ContainsSubstring("cannot be the token"));
  CHECK_THAT(mistake(fmt::format("{} ml anyone", bob)),
             ContainsSubstring("read, compile, publish or admin"));
  CHECK_THAT(mistake(fmt::format("{} other admin", alice)), ContainsSubstring("already"));
}

TEST_CASE("Beyond loopback, kilnd wants tokens and the sandbox unless told otherwise",
          "[http][access]") {
  for (const char* address : {"0.0.0.0:1", "[::]:1", "192.0.2.1:1"}) {
    CHECK_THROWS_WITH(settings_from({"--listen", "127.0.0.1:1", "--listen", address}),
                      ContainsSubstring("--tokens") && ContainsSubstring("--insecure-no-tokens"));
    CHECK_THROWS(settings_from({"--listen", address, "--tokens", ""}));
    CHECK(settings_from({"--listen", address, "--tokens", "f"}).workers.sandbox ==
          SandboxMode::require);
    CHECK(settings_from({"--listen", address, "--insecure-no-tokens", "--sandbox", "best-effort"})
              .workers.sandbox == SandboxMode::best_effort);
  }
  for (const char* address : {"127.0.0.2:1", "[::1]:1", "localhost:1", "unix:socket"}) {
    CHECK(settings_from({"--listen", address}).workers.sandbox == SandboxMode::best_effort);
  }
  const Finished refused = refused_start({"--listen", "0.0.0.0:0"});
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, ContainsSubstring("--tokens"));

  const auto stranger = api::Access{{}}.admit({}, http::Exposure::network, api::Role::admin);
  CHECK(error_of(stranger).code == ErrorCode::forbidden);
  CHECK_THAT(error_of(stranger).message, ContainsSubstring("start kilnd with --tokens"));
}

TEST_CASE("Requests that a web page can cause are refused", "[http][access]") {
  const Service service{{"--listen", "127.0.0.1:0", "--allow-host", "kiln.example"}};
  const HttpRequest stats{.target = "/v1/stats"};
  const auto refusal = [&](const HttpRequest& request) { return problem(service.http(request)); };

  for (const std::string& origin :
       {std::string{"https://a.example"}, {"null"}, service.address()}) {
    CHECK_THAT(refusal(with(compile(tiny_kernel), "Origin", origin)), is("403 forbidden", "pages"));
  }
  CHECK_THAT(refusal(with(stats, "Sec-Fetch-Site", "cross-site")), is("403 forbidden"));
  CHECK_THAT(refusal(with(stats, "Sec-Fetch-Site", "same-site")), is("403 forbidden"));
  // A page whose own name has been pointed at this machine.
  CHECK_THAT(refusal(with(stats, "Host", "127.0.0.1.a.example:80")),
             is("403 forbidden", "--allow-host"));
  for (const char* host : {"127.0.0.1:80", "[::1]:80", "localhost", "KILN.example:80"}) {
    CHECK(service.http(with(stats, "Host", host)).status == 200);
  }
  CHECK(service.stat("compiles") == 0);
}

TEST_CASE("Over TLS a client takes only the right certificate for the right name",
          "[http][access]") {
  const Certificate ours{"DNS:localhost"};
  const Certificate theirs{"DNS:localhost,IP:127.0.0.1"};
  Service service{{"--listen", "127.0.0.1:0", "--tls-cert", ours.file, "--tls-key", ours.key}};
  const std::string port = service.address().substr(service.address().rfind(':'));
  const std::string by_name = "https://localhost" + port;
  const auto refusal = [](const std::string& server, const std::string& authority) {
    const Error error = error_of(call_over_tls(server, authority));
    CHECK(error.code == ErrorCode::unreachable);
    return error.message;
  };

  const std::string large = compile(tiny_kernel + std::string(300'000, ' ')).body;
  CHECK_THAT(
      call_over_tls(by_name, ours.file, {Method::post, "/v1/compile", large, "application/json"})
          .value(),
      ContainsSubstring("kiln:"));
  CHECK_THAT(refusal(by_name, theirs.file), ContainsSubstring("certificate is refused"));
  CHECK_THAT(refusal(by_name, ""), ContainsSubstring("certificate is refused"));
  CHECK_THAT(refusal("https://127.0.0.1" + port, ours.file), ContainsSubstring("mismatch"));
  CHECK_THAT(refusal("http://127.0.0.1" + port, ""), ContainsSubstring("use https://"));
  HttpClient plain{"http://127.0.0.1" + port};
  CHECK_THAT(problem(plain.call({.target = "/healthz"})), is("400 unreachable", "use https://"));
  CHECK(plain.receive().status == 0);

  const Certificate renewed{"DNS:other.example"};
  ours.directory.write("certificate.pem", read(renewed.file));
  ours.directory.write("key.pem", read(renewed.key));
  reload(service, "reloaded");
  CHECK_THAT(refusal(by_name, renewed.file), ContainsSubstring("hostname mismatch"));

  const Finished mixed = refused_start({"--tls-cert", ours.file, "--tls-key", theirs.key});
  CHECK(mixed.status == 1);
  CHECK_THAT(mixed.err, ContainsSubstring(theirs.key));
}

}  // namespace kiln::test
