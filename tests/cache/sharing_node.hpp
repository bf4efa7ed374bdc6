#pragma once

#include <catch2/catch_test_macros.hpp>
#include <csignal>

#include "cache/shared/shared_tier.hpp"
#include "tests/cache/samples.hpp"
#include "tests/support/valkey.hpp"

namespace kiln::test {

/// How soon after a failover docs/valkey.md says that a node shares again.
constexpr std::chrono::seconds time_to_follow{10};

/// One node's view of a Valkey.
struct SharingNode {
  /// `url` and `timeout` replace the address and timeout in `settings`.
  explicit SharingNode(const std::string& url,
                       std::chrono::milliseconds timeout = std::chrono::seconds{30},
                       ValkeySettings settings = {}) {
    std::signal(SIGPIPE, SIG_IGN);
    settings.address = parse_valkey_address(url).value();
    settings.timeout = timeout;
    settings.report = reports.sink();
    tier = SharedTier::connect(std::move(settings), retirements).value();
  }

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

  /// Publishes a result, and looks for it.
  bool shares(unsigned number = 1) const {
    tier->publish(alice, key_of(number), output_of(number));
    return has(number);
  }

  /// Waits until the tier says that it shares, and a result gets through.
  bool comes_to_share(std::chrono::seconds timeout = patience) const {
    return eventually([&] { return tier->is_sharing() && shares(); }, timeout);
  }

  /// Waits, no longer than is promised, until it says that it shares and a new result gets there.
  bool follows_to(const ValkeyServer& primary) const {
    const auto arrives = [&] {
      return tier->is_sharing() && shares(2) &&
             primary.command({"EXISTS", "kiln1:o:alice:" + to_hex(key_of(2))}) == "1";
    };
    return eventually(arrives, time_to_follow);
  }

  bool reported(std::string_view words) {
    return eventually([&] { return reports.text().find(words) != std::string::npos; });
  }

  Reports reports;
  TempDir directory;
  Retirements retirements{directory / "retired", reports.sink()};
  std::unique_ptr<SharedTier> tier;
};

}  // namespace kiln::test
