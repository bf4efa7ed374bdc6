#include "tests/cache/sharing_node.hpp"
#include "tests/support/matchers.hpp"

namespace kiln::test {
namespace {

using namespace std::chrono_literals;

std::string url_of(const ValkeyServer& valkey) {
  return fmt::format("valkeys://localhost:{}", valkey.port());
}

}  // namespace

TEST_CASE("Valkey over TLS takes the right password, authority and host name", "[shared]") {
  const TempDir directory;
  const std::string certificate = make_certificate(directory / "valkey");
  const std::string other = make_certificate(directory / "other");
  const ValkeyServer valkey{{"--tls-cert-file", certificate, "--tls-key-file", certificate + ".key",
                             "--tls-auth-clients", "no", "--requirepass", "s3cret"}};
  const auto url = [&](const char* rest) {
    return fmt::format("valkeys://:{}:{}", rest, valkey.port());
  };

  CHECK(SharingNode{url("s3cret@localhost"), 30s, {.ca_file = certificate}}.shares());
  for (const auto& [address, authority, cause] :
       {std::tuple{url("wr0ng@localhost"), certificate, "right password in --shared"},
        std::tuple{url("s3cret@127.0.0.1"), certificate, "host in --shared"},
        std::tuple{url("s3cret@localhost"), other, "verify failed; --shared-ca"}}) {
    SharingNode refused{address, 30s, {.ca_file = authority}};
    CHECK_FALSE(refused.shares());
    CHECK(refused.reported(cause));
    CHECK_THAT(refused.reports.text(), !ContainsSubstring("s3cret") && !ContainsSubstring("wr0ng"));
  }
}

TEST_CASE("A node with the wrong scheme for Valkey's port is told the other", "[shared]") {
  const TempDir directory;
  const std::string certificate = make_certificate(directory / "valkey");
  const ValkeyServer with_tls{tls_flags(certificate, certificate)};
  const ValkeyServer plain;

  CHECK(SharingNode{fmt::format("valkey://localhost:{}", with_tls.port()), 30s}.reported(
      "write valkeys://"));
  CHECK(SharingNode{url_of(plain), 200ms}.reported("write valkey://"));
}

TEST_CASE("Valkey's default TLS settings take a node with a client certificate", "[shared]") {
  const TempDir directory;
  const std::string server = make_certificate(directory / "server");
  const std::string client = make_certificate(directory / "client");
  const ValkeyServer valkey{tls_flags(server, client)};
  ValkeySettings settings{
      .ca_file = server, .certificate_file = client, .key_file = client + ".key"};

  const SharingNode node{url_of(valkey), 30s, settings};
  node->publish(alice, key_of(1), output_of(1, 20 * limits::mib));
  CHECK(node.has(1, 20 * limits::mib));

  SharingNode without{url_of(valkey), 30s, {.ca_file = server}};
  CHECK_FALSE(without->is_sharing());
  CHECK_THAT(without.reports.text(), ContainsSubstring("--shared-cert"));

  settings.key_file = server + ".key";
  CHECK_THROWS_WITH(SharingNode(url_of(valkey), 30s, settings), ContainsSubstring("server.key"));
}

TEST_CASE("A node takes rotated certificates, and keeps the old until all are there", "[shared]") {
  const TempDir directory;
  const std::string first = make_certificate(directory / "first");
  const std::string second = make_certificate(directory / "second");
  const auto install = [&](const std::string& file, const char* name) {
    std::filesystem::create_symlink(file, directory / "draft");
    std::filesystem::rename(directory / "draft", directory / name);
    return (directory / name).string();
  };
  const ValkeyServer valkey{tls_flags(first, first)};
  SharingNode node{url_of(valkey),
                   30s,
                   {.ca_file = install(first, "ca.crt"),
                    .certificate_file = install(first, "tls.crt"),
                    .key_file = install(first + ".key", "tls.key")}};

  install(second, "tls.crt");
  CHECK(node.reported("keeps its old certificates"));
  valkey.command({"CLIENT", "KILL", "TYPE", "normal"});
  CHECK(node.comes_to_share());

  install(second + ".key", "tls.key");
  install(second, "ca.crt");
  REQUIRE(valkey.command({"CONFIG", "SET", "tls-cert-file", second, "tls-key-file", second + ".key",
                          "tls-ca-cert-file", second}) == "OK");
  valkey.command({"CLIENT", "KILL", "TYPE", "normal"});
  CHECK(node.follows_to(valkey));
}

}  // namespace kiln::test
