// Each test makes a newcomer's mistake, and then does what the error says.

#include "core/base/text.hpp"
#include "kiln/client.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/private_home.hpp"
#include "tests/support/relay.hpp"
#include "tests/support/valkey.hpp"

namespace kiln::test {
namespace {

Result<Artifact> compile(const ClientSettings& settings,
                         std::vector<std::string> options = {"-arch=sm_90"}) {
  return Client{settings}.compile(
      {.source = "__global__ void k() {}", .options = std::move(options)});
}

void check_says(const Result<Artifact>& result, const std::string& cause, const std::string& step) {
  CHECK_THAT(error_of(result).message, ContainsSubstring(cause) && ContainsSubstring(step));
}

TEST_CASE("An error about the server's address says how to write it", "[advice]") {
  Service service{{"--listen", "127.0.0.1:0"}};
  ClientSettings settings = service.settings();
  const auto at = [&](std::string server) {
    settings.server = std::move(server);
    return compile(settings);
  };
  const std::string host = service.address().substr(std::string_view{"http://"}.size());

  check_says(at(host), "set KILN_SERVER", quote(service.address()));
  check_says(at("/run/kiln.sock"), "set KILN_SERVER", "\"unix:/run/kiln.sock\"");
  check_says(at("https://" + host), "has no TLS", "http://");
  check_says(at(service.address() + "/v1"), "/v1/v1/compile", "no path of its own");
  check_says(at("http://me:secret@" + host), "user name", "KILN_TOKEN");
  CHECK_THAT(error_of(at("http://me:secret@" + host)).message, !ContainsSubstring("secret"));
  // A name with an empty label is refused without a query.
  check_says(at("http://no..such.localhost"), "is not found", "spelling");
  CHECK(at(service.address()).has_value());

  service.stop();
  check_says(at(service.address()), "Connection refused", "start kilnd there");
  check_says(at("unix:" + (service.data_directory() / "none").native()), "No such file",
             "KILN_SERVER");
}

TEST_CASE("An error about TLS names the scheme, the host or KILN_CA_FILE", "[advice]") {
  const TempDir directory;
  const std::string certificate = make_certificate(directory / "certificate");
  const Service service{
      {"--listen", "127.0.0.1:0", "--tls-cert", certificate, "--tls-key", certificate + ".key"}};
  const auto at = [&](const std::string& host, const std::string& ca_file) {
    ClientSettings settings = service.settings();
    settings.server = host + service.address().substr(service.address().rfind(':'));
    settings.ca_file = ca_file;
    return compile(settings);
  };

  check_says(at("http://localhost", ""), "only TLS", "https://");
  check_says(at("https://localhost", ""), "certificate is refused", "set KILN_CA_FILE");
  check_says(at("https://localhost", directory / "none"), "No such file", "set KILN_CA_FILE");
  check_says(at("https://127.0.0.1", certificate), "mismatch", "host name from the certificate");
  CHECK(at("https://localhost", certificate).has_value());
}

TEST_CASE("An error about a setting names its variable", "[advice]") {
  const TempDir directory;
  const std::string token(32, 't');
  Service service{{"--tokens", directory.write("tokens", token + " me compile\n")}};
  ClientSettings settings = service.settings();
  for (const char* wrong : {"", "wrong", "Bearer t"}) {
    settings.token = wrong;
    check_says(compile(settings), "token", "KILN_TOKEN");
  }
  settings.token = token;

  settings.toolkit = "9.9";
  check_says(compile(settings), "KILN_TOOLKIT", "it has");
  settings.toolkit = "";
  settings.arch = "hopper";
  check_says(compile(settings, {}), "KILN_ARCH", "like sm_90");
  settings.arch = "sm_90";
  settings.prefix_map = "/src";
  check_says(compile(settings, {"-lineinfo"}), "KILN_PREFIX_MAP", "OLD=NEW");
  settings.prefix_map = "/src=.";
  CHECK(compile(settings, {"-lineinfo"}).has_value());
}

TEST_CASE("A reply that is not from Kiln comes with the next step", "[advice]") {
  const Service service;
  std::string reply;
  const Relay relay{service,
                    [&](const HttpRequest&, const Relay::Forward&) { return std::vector{reply}; }};
  const auto answered = [&](std::string bytes) {
    reply = std::move(bytes);
    return compile(relay.settings());
  };

  check_says(answered(to_string(HttpResponse{401})), "HTTP 401", "KILN_TOKEN");
  check_says(answered(to_string(HttpResponse{404})), "HTTP 404", "KILN_SERVER");
  check_says(answered(to_string(HttpResponse{502})), "HTTP 502", "kilnd runs behind the proxy");
  check_says(answered("SSH-2.0-OpenSSH\r\n\r\n"), "not HTTP", "KILN_SERVER");
}

TEST_CASE("A client that may start no service says which settings would give it one", "[advice]") {
  const PrivateHome home;

  check_says(compile({.home = home.path(), .allow_private_service = false, .retries = 0}),
             "KILN_SERVER", "allow_private_service");
}

}  // namespace
}  // namespace kiln::test
