// Only the tests' own proxies ever get the name kiln.test, and none of them looks it up.

#include <catch2/generators/catch_generators.hpp>

#include "client/transport/proxy.hpp"
#include "tests/client/transport/tunnel.hpp"
#include "tests/support/marked_kernels.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/nginx.hpp"
#include "tests/support/service.hpp"
#include "tests/support/valkey.hpp"

namespace kiln::test {
namespace {

using Variables = std::map<std::string, std::string>;

Result<std::optional<Proxy>> proxy_of(std::string_view server, const Variables& variables) {
  return proxy_for(parse_server_address(server).value(), [&](const char* name) {
    return variables.contains(name) ? variables.at(name).c_str() : nullptr;
  });
}

std::string route(std::string_view server, const Variables& variables) {
  const auto proxy = proxy_of(server, variables).value();
  return proxy ? to_string(proxy->address) : "direct";
}

/// A client reads the variables once, when it is made.
Client client_with(const char* variable, const std::string& proxy, ClientSettings settings) {
  for (const char* name : {"no_proxy", "NO_PROXY", "https_proxy"}) ::unsetenv(name);
  ::setenv(variable, proxy.c_str(), 1);
  const Client client{std::move(settings)};
  ::unsetenv(variable);
  return client;
}

TEST_CASE("The proxy is chosen from the variables that curl reads", "[proxy]") {
  CHECK(route("https://a.test", {{"HTTPS_PROXY", "http://p:3128/"}}) == "http://p:3128");
  CHECK(route("https://a.test", {{"HTTPS_PROXY", "big:1"}, {"https_proxy", "small:2"}}) ==
        "http://small:2");
  CHECK(route("https://a.test", {{"HTTPS_PROXY", "p"}, {"https_proxy", ""}}) == "http://p:1080");
  CHECK(route("https://a.test", {{"http_proxy", "p"}}) == "direct");
  CHECK(route("http://a.test", {{"http_proxy", "HTTPS://[fd00::1]"}}) == "https://[fd00::1]:443");
  CHECK(route("http://a.test", {{"HTTP_PROXY", "p"}, {"https_proxy", "p"}}) == "direct");
  for (const char* local : {"unix:/s", "http://localhost:1", "http://127.0.0.2", "http://[::1]"}) {
    CHECK(route(local, {{"http_proxy", "p"}}) == "direct");
  }
}

TEST_CASE("A proxy's password may hold any character, escaped or not", "[proxy]") {
  const auto credentials = [](const char* value) {
    const Proxy proxy = proxy_of("http://a.test", {{"http_proxy", value}}).value().value();
    CHECK(to_string(proxy.address) == "http://p:1");
    return proxy.credentials;
  };
  for (const char* value : {"http://u:/@#%z%4@p:1/", "u:%2f%40%23%25z%254@p:1"}) {
    CHECK(credentials(value) == "Proxy-Authorization: Basic dTovQCMleiU0\r\n");
  }
  CHECK(credentials("u@p:1") == "Proxy-Authorization: Basic dTo=\r\n");
  CHECK(credentials("p:1/path") == "");
}

TEST_CASE("A server address may have any path, but no user", "[transport]") {
  const auto shown = [](const char* text) { return to_string(parse_server_address(text).value()); };
  CHECK(shown(" https://a.test/me@b/c://d//\n") == "https://a.test:443/me@b/c://d");
  CHECK(shown("http://[fe80::1%eth0]/") == "http://[fe80::1%eth0]:80");
  CHECK(shown("unix:///a@b") == "unix:///a@b");
  for (const char* bad : {"", "unix:", "a.test:80", "://a", "HTTP://a", "http://", "http://me@a",
                          "http://a:x", "http://a/b c"}) {
    CHECK_FALSE(parse_server_address(bad).has_value());
  }
}

TEST_CASE("NO_PROXY lists domains, addresses and ranges", "[proxy]") {
  const auto bypasses = [](const std::string& host, const char* list) {
    return route("http://" + host, {{"http_proxy", "p"}, {"NO_PROXY", list}}) == "direct";
  };
  for (const char* list : {"*", "kiln.a.test", "A.Test", ".a.test", "x, a.test.", "x a.test"}) {
    CHECK(bypasses("Kiln.a.test:7878", list));
  }
  for (const char* list : {"", ".", "ln.a.test", "kiln", "*.a.test", "x,*"}) {
    CHECK_FALSE(bypasses("kiln.a.test", list));
  }
  for (const char* list : {"10.1.2.3", "10.0.0.0/8", "10.1.2.2/31"}) {
    CHECK(bypasses("10.1.2.3", list));
  }
  for (const char* list : {"2.3", "10.1.2.0/31", "10.1.2.3/33", "10.1.2.3/x", "::/0"}) {
    CHECK_FALSE(bypasses("10.1.2.3", list));
  }
  CHECK(bypasses("[fd00::1]", "fd00::/8"));
  CHECK_FALSE(bypasses("[fe00::1]", "fd00::/8"));
}

TEST_CASE("A proxy that cannot be used is named, and its password is not", "[proxy]") {
  const char* value = GENERATE("socks5://me:s3cret@p:1", "me:s3cret@", "http://me:s3cret@p:x");

  CHECK_THAT(error_of(proxy_of("https://a.test", {{"HTTPS_PROXY", value}})).message,
             ContainsSubstring("HTTPS_PROXY") && !ContainsSubstring("s3cret"));
}

TEST_CASE("Requests pass http_proxy with its credentials, to a virtual host", "[proxy]") {
  const Service service{{"--listen", "127.0.0.1:0"}};
  const Nginx proxy{[&](const std::string& address) {
    return fmt::format(R"(server {{ listen {}; location / {{
      if ($request !~ "^[A-Z]+ http://kiln.test/v1/") {{ return 400; }}
      if ($http_proxy_authorization != "Basic bWU6cEBzcw==") {{ return 407; }}
      if ($http_host != "kiln.test") {{ return 404; }}
      proxy_http_version 1.1; proxy_pass {}; }}}})",
                       address, service.address());
  }};
  ClientSettings settings = service.settings();
  settings.server = "http://kiln.test";
  const auto as = [&](const char* user) {
    return client_with("http_proxy", proxy.url().insert(7, user), settings);
  };

  CHECK(MarkedKernels{}.faults(as("me:p%40ss@"), 0, 1) == "");
  CHECK_THAT(MarkedKernels{}.faults(as("me:wr0ng@"), 0, 1),
             ContainsSubstring("USER:PASSWORD@") && ContainsSubstring("http_proxy names") &&
                 !ContainsSubstring("wr0ng"));
}

TEST_CASE("An https service is reached through a tunnel of HTTPS_PROXY", "[proxy]") {
  const TempDir directory;
  const std::string certificate = directory / "certificate";
  const std::string key = directory / "key";
  REQUIRE(run({{tool("openssl"), "req", "-x509", "-newkey", "ed25519", "-noenc", "-subj", "/CN=k",
                "-addext", "subjectAltName=DNS:kiln.test", "-keyout", key, "-out", certificate}})
              .status == 0);
  const Service service{{"--listen", "127.0.0.1:0", "--tls-cert", certificate, "--tls-key", key,
                         "--allow-host", "kiln.test"}};
  const std::uint16_t port = parse_server_address(service.address())->host.port;
  ClientSettings settings = service.settings();
  settings.ca_file = certificate;
  settings.token = "a-token-for-the-service";
  const auto faults = [&](const Tunnel& tunnel, const char* server) {
    settings.server = server;
    const Client client = client_with("HTTPS_PROXY", "me:p@ss@" + tunnel.authority(), settings);
    return MarkedKernels{}.faults(client, 0, 2);
  };

  const Tunnel open{port, "HTTP/1.0 200 Connection established\r\n\r\n"};
  CHECK(faults(open, "https://kiln.test") == "");
  CHECK(open.requests() ==
        std::vector<std::string>{"CONNECT kiln.test:443 HTTP/1.1\r\nHost: kiln.test:443\r\n"
                                 "Proxy-Authorization: Basic bWU6cEBzcw==\r\n\r\n"});
  CHECK_THAT(faults(open, "https://other.test"), ContainsSubstring("certificate is refused"));

  const Tunnel closed{port, "HTTP/1.1 403 Forbidden\r\nContent-Length: 2\r\n\r\nno"};
  CHECK_THAT(faults(closed, "https://kiln.test"),
             ContainsSubstring("tunnel with HTTP 403") && ContainsSubstring("no_proxy"));
}

}  // namespace
}  // namespace kiln::test
