#include "cache/store/store_lease.hpp"

#include <algorithm>
#include <future>
#include <latch>

#include "tests/support/files.hpp"
#include "tests/support/matchers.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

TEST_CASE("Of many that want a store at once, one gets it", "[cache][lease]") {
  const TempDir home;
  REQUIRE(StoreLease::take(home / "data", [] {}));
  std::array<std::unique_ptr<StoreLease>, 8> leases;
  {
    std::latch start{leases.size()};
    std::vector<std::jthread> takers;
    takers.reserve(leases.size());
    for (auto& lease : leases) {
      takers.emplace_back([&] {
        start.arrive_and_wait();
        if (auto taken = StoreLease::take(home / "data", [] {})) lease = *std::move(taken);
      });
    }
  }

  CHECK(std::count(leases.begin(), leases.end(), nullptr) == 7);
  CHECK(error_of(StoreLease::take(home / "data", [] {})).code == ErrorCode::busy);
  leases = {};
  CHECK(StoreLease::take(home / "data", [] {}));
}

TEST_CASE("A holder that loses its lease is told, and cannot reach its successor's files",
          "[cache][lease]") {
  const TempDir home;
  std::promise<void> loss;
  const auto old = StoreLease::take(home / "data", [&] { loss.set_value(); }).value();

  fs::remove_all(home / "data");
  const auto successor = StoreLease::take(home / "data", [] {}).value();
  home.write("data/file", "the successor's");

  loss.get_future().get();
  CHECK(fs::exists(successor->path() / "file"));
  CHECK_FALSE(fs::exists(old->path() / "file"));
}

}  // namespace
}  // namespace kiln::test
