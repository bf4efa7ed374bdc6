#include "cache/shared_tier.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <csignal>

#include "tests/cache/samples.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/valkey.hpp"

namespace kiln::test {
namespace {

using namespace std::chrono_literals;

/// One node's view of a Valkey.
struct Node {
  explicit Node(const std::string& url, std::chrono::milliseconds timeout = 30s,
                std::string ca_file = {})
      : tier{SharedTier::connect(
                 {parse_valkey_address(url).value(), std::move(ca_file), timeout, reports.sink()},
                 retirements)
                 .value()} {}

  SharedTier* operator->() const { return tier.get(); }

  bool has(unsigned number, std::size_t size = 2000) const {
    const auto outcomes = tier->outcomes(alice, key_of(number));
    const auto found = outcomes.empty() ? std::nullopt : tier->with_products(alice, outcomes[0]);
    if (!found) return false;
    const JobOutput expected = output_of(number, size);
    REQUIRE((found->outcome == expected.outcome &&
             found->products.at(0).bytes == expected.products[0].bytes));
    return true;
  }

  bool shares() const {
    tier->publish(alice, key_of(1), output_of(1));
    return has(1);
  }

  bool reported(std::string_view words) {
    return eventually([&] { return reports.text().find(words) != std::string::npos; });
  }

  Reports reports;
  TempDir directory;
  Retirements retirements{directory / "retired", reports.sink()};
  std::unique_ptr<SharedTier> tier;
};

const LeaseKey some_job{sha256("job")};

}  // namespace

TEST_CASE("A Valkey address is read in every form, and shown without its password", "[shared]") {
  const auto full = parse_valkey_address("valkeys://kiln:p%40ss:w@rd@[::1]:7000/3\r\n").value();
  CHECK(std::tie(full.tls, full.user, full.password, full.host, full.port, full.database) ==
        std::tuple{true, "kiln", "p@ss:w@rd", "::1", 7000, 3});
  CHECK(to_string(full) == "valkeys://[::1]:7000");
  CHECK(to_string(parse_valkey_address("redis://cache/").value()) == "valkey://cache:6379");
  CHECK(parse_valkey_address("valkey://[::1]").value().host == "::1");
  CHECK(parse_valkey_address("valkey://:secret@cache").value().password == "secret");
  CHECK(parse_valkey_address("valkey://secret@cache").value().password == "secret");

  for (const char* bad :
       {"cache:6379", "http://secret@cache", "valkey://:secret@", "valkey://:secret@cache:99999",
        "valkey://:secret%@cache", "valkey://:secret@cache/one"}) {
    CHECK_THAT(error_of(parse_valkey_address(bad)).message, !ContainsSubstring("secret"));
  }
}

TEST_CASE("What one node publishes another finds, and no other tenant", "[shared]") {
  const std::size_t size = GENERATE(0, 2000, 20 * limits::mib);
  const ValkeyServer valkey;
  const Node first{valkey.url()};
  const Node second{valkey.url()};
  const JobOutput output = output_of(1, size);
  const std::vector<BlobDigest> wanted{digest_of("missing"), digest_of("header")};
  CHECK(second->lacks(alice, key_of(1), {&output.products[0].record, 1}));

  first->publish(alice, key_of(1), output);
  first->publish(alice, {{"header"}});

  CHECK(second.has(1, size));
  CHECK_FALSE(second->lacks(alice, key_of(1), {&output.products[0].record, 1}));
  CHECK(second->blobs(alice, wanted) == std::vector<std::string>{"header"});
  CHECK(second->outcomes(bob, key_of(1)).empty());
  CHECK(second->blobs(bob, wanted).empty());
  CHECK_FALSE(second->record(bob, output.outcome.handles[0]));
}

TEST_CASE("Shared outcomes and lists keep their newest items, each once", "[shared]") {
  const ValkeyServer valkey;
  const Node node{valkey.url()};
  const NoteKey list{sha256("list")};

  for (unsigned n = 0; n < 40; ++n) node->publish(alice, key_of(1), output_of(1, 10, n / 2));
  node->add_to_list(alice, list, {{"c", "b", "a"}}, 3);
  node->add_to_list(alice, list, {{"d", "b"}}, 3);

  const auto outcomes = node->outcomes(alice, key_of(1));
  CHECK(outcomes.size() == 16);
  CHECK(outcomes.back() == output_of(1, 10, 4).outcome);
  CHECK(node->list(alice, list) == std::vector<std::string>{"d", "b", "c"});
}

TEST_CASE("Damaged or misplaced bytes in Valkey are a miss", "[shared]") {
  const ValkeyServer valkey;
  const Node node{valkey.url()};
  const auto names_of = [](unsigned number) {
    const JobOutput output = output_of(number);
    return std::array{"kiln1:b:alice:" + to_hex(output.products[0].record.blob),
                      "kiln1:r:alice:" + to_hex(output.outcome.handles[0]),
                      "kiln1:o:alice:" + to_hex(key_of(number))};
  };
  node->publish(alice, key_of(2), output_of(2));

  for (std::size_t part = 0; part < 3; ++part) {
    const std::string name = names_of(1).at(part);
    const std::vector<std::string> overwrite{part == 2 ? "LSET" : "SETRANGE", name,
                                             part == 2 ? "0" : "20", "damage"};
    for (const auto& damage : {overwrite, {"COPY", names_of(2).at(part), name, "REPLACE"}}) {
      CAPTURE(damage);
      REQUIRE(node.shares());
      valkey.command(damage);
      CHECK_FALSE(node.has(1));
    }
  }
}

TEST_CASE("A lease has one holder until it is released, however long that takes", "[shared]") {
  const ValkeyServer valkey;
  const Node first{valkey.url(), 1s};
  const Node second{valkey.url()};
  const std::string name = "kiln1:l:alice:" + to_hex(some_job);
  std::unique_ptr<SharedTier::Lease> lease;
  REQUIRE(eventually([&] {
    lease.reset();
    lease = first->try_lease(alice, some_job);
    return valkey.command({"PEXPIRE", name, "900000"}) == "1";
  }));

  CHECK_FALSE(second->try_lease(alice, some_job));
  CHECK(second->try_lease(bob, some_job));
  // A renewal sets the time back to a few seconds, which is all that a dead holder costs.
  CHECK(eventually([&] { return std::stol(valkey.command({"PTTL", name})) <= 5000; }));
  lease.reset();
  CHECK(eventually([&] { return second->try_lease(alice, some_job) != nullptr; }));
}

TEST_CASE("A holder who lost its lease leaves the next holder's alone", "[shared]") {
  const ValkeyServer valkey;
  const Node node{valkey.url()};
  auto lost = node->try_lease(alice, some_job);
  valkey.command({"FLUSHALL"});
  const auto next = node->try_lease(alice, some_job);
  REQUIRE(next);

  lost.reset();

  CHECK_FALSE(node->try_lease(alice, some_job));
}

TEST_CASE("A node works alone while Valkey is dead or frozen, and shares again after", "[shared]") {
  const bool frozen = GENERATE(false, true);
  ValkeyServer valkey;
  Node node{valkey.url(), 300ms};
  REQUIRE(eventually([&] { return node.shares(); }));

  frozen ? valkey.process().signal(SIGSTOP) : valkey.kill();

  CHECK(eventually([&] { return !node.shares(); }));
  CHECK(node.reported("works alone"));
  const auto lease = node->try_lease(alice, some_job);
  CHECK((lease && node->try_lease(alice, some_job)));

  frozen ? valkey.process().signal(SIGCONT) : valkey.restart();
  CHECK(eventually([&] { return node.shares(); }));
  CHECK(node.reported("available again"));
}

TEST_CASE("A full Valkey still serves what it has, and holds no job up", "[shared]") {
  const ValkeyServer valkey;
  Node node{valkey.url()};
  REQUIRE(node.shares());

  valkey.command({"CONFIG", "SET", "maxmemory", "1"});
  node->publish(alice, key_of(2), output_of(2));

  CHECK(node.has(1));
  CHECK_FALSE(node.has(2));
  CHECK(node->try_lease(alice, some_job));
  CHECK(node.reported("OOM"));
}

TEST_CASE("Valkey over TLS takes the right password, authority and host name", "[shared]") {
  const TempDir directory;
  const auto certify = [&](const std::string& name) {
    REQUIRE(run({{tool("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                  "/CN=" + name, "-addext", "subjectAltName=DNS:localhost", "-keyout",
                  directory / (name + ".key"), "-out", directory / name}})
                .status == 0);
    return (directory / name).string();
  };
  const std::string certificate = certify("valkey");
  const ValkeyServer valkey{{"--tls-cert-file", certificate, "--tls-key-file", certificate + ".key",
                             "--tls-auth-clients", "no", "--requirepass", "s3cret"}};
  const auto url = [&](const char* rest) {
    return concat("valkeys://:", rest, ':', valkey.port());
  };

  CHECK(Node{url("s3cret@localhost"), 30s, certificate}.shares());
  for (const auto& [address, authority, cause] :
       {std::tuple{url("wr0ng@localhost"), certificate, "WRONGPASS"},
        std::tuple{url("s3cret@127.0.0.1"), certificate, "certificate verify failed"},
        std::tuple{url("s3cret@localhost"), certify("other"), "certificate verify failed"}}) {
    Node refused{address, 500ms, authority};
    CHECK_FALSE(refused.shares());
    CHECK(refused.reported(cause));
    CHECK_THAT(refused.reports.text(), !ContainsSubstring("s3cret") && !ContainsSubstring("wr0ng"));
  }
}

}  // namespace kiln::test
