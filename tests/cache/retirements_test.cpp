#include <catch2/catch_test_macros.hpp>

#include "tests/cache/samples.hpp"
#include "tests/support/files.hpp"
#include "tests/support/matchers.hpp"

namespace kiln::test {
namespace {

const PrefixKey some_prefix{sha256("prefix")};

struct Reopenable {
  Reopenable() { reopen(); }
  void reopen() {
    store.reset();
    store = Store::open({.directory = directory.path(), .report = reports.sink()}).value();
  }

  /// Stores an outcome with the current epoch, as a new job does.
  void put(const Tenant& tenant, unsigned number, std::optional<PrefixKey> prefix = {}) const {
    JobOutput output = output_of(number);
    output.outcome.epoch = store->retirements().epoch(tenant);
    output.outcome.prefix = prefix;
    store->put(tenant, key_of(number), std::move(output));
  }

  std::vector<unsigned> served(const Tenant& tenant) const {
    std::vector<unsigned> numbers;
    for (unsigned number = 1; number <= 4; ++number) {
      if (!store->outcomes(tenant, key_of(number)).empty()) numbers.push_back(number);
    }
    return numbers;
  }

  TempDir directory;
  Reports reports;
  std::unique_ptr<Store> store;
};

using Numbers = std::vector<unsigned>;

TEST_CASE_METHOD(Reopenable, "What is retired stays so, and takes nothing else along", "[cache]") {
  for (const Tenant& tenant : {alice, bob}) {
    put(tenant, 1);
    put(tenant, 2, some_prefix);
    put(tenant, 3);
  }
  Numbers left;
  SECTION("a key") {
    store->retirements().retire(alice, key_of(1));
    left = {2, 3};
  }
  SECTION("a prefix, also for a job that ends later") {
    store->retirements().retire(alice, some_prefix);
    put(alice, 4, some_prefix);
    CHECK_FALSE(store->retirements().may_precompile(alice, some_prefix));
    left = {1, 3};
  }
  SECTION("all, also for a job that was asked for before") {
    store->retirements().retire_all(alice).value();
    store->put(alice, key_of(4), output_of(4));
    put(alice, 3);
    store->drop_retired(alice);
    CHECK(store->stats().results == 4);
    left = {3};
  }
  CHECK(served(alice) == left);
  reopen();
  CHECK(served(alice) == left);
  CHECK(served(bob) == Numbers{1, 2, 3});
  CHECK(store->product(alice, output_of(1).outcome.handles[0]).has_value());

  put(alice, 1);
  CHECK(served(alice).front() == 1);
}

TEST_CASE_METHOD(Reopenable, "A damaged list of retired results brings none of them back",
                 "[cache]") {
  put(alice, 1);
  store->retirements().retire(alice, key_of(1));
  directory.write("retired", "");

  reopen();
  CHECK(served(alice).empty());
  CHECK_THAT(reports.text(), ContainsSubstring("retired results is damaged"));

  put(alice, 2);
  reopen();
  CHECK(served(alice) == Numbers{2});
}

TEST_CASE("Nodes agree on what is retired in whatever order they hear of it", "[cache]") {
  std::mt19937 random{1};
  std::vector<Retirements::State> news;
  std::map<unsigned, std::uint64_t> last_retired;
  for (std::uint64_t epoch = 1; epoch <= 3000;) {
    Retirements::OfTenant& retired = news.emplace_back()[alice.name];
    for (int each = 0; each < 100; ++each, ++epoch) {
      const auto number = static_cast<unsigned>(random() % 2000);
      retired.epoch = retired.keys_before[key_of(number)] = last_retired[number] = epoch;
    }
    if (random() % 4 == 0) retired.all_before = retired.epoch / 4;
    retired.prefixes = {{key_of(random() % 8).bytes}};
  }
  const TempDir disk;
  Reports reports;
  Retirements one{disk / "one", reports.sink()};
  Retirements other{disk / "other", reports.sink()};

  for (const auto& state : news) one.merge(state);
  std::ranges::shuffle(news, random);
  for (const auto& state : news) other.merge(state);

  CHECK((one.state() == other.state()));
  CHECK(one.state().at(alice.name).keys_before.size() == Retirements::most_keys);
  CHECK(std::ranges::all_of(last_retired, [&](const auto& entry) {
    return one.is_retired(alice, key_of(entry.first), {.epoch = entry.second - 1});
  }));
}

}  // namespace
}  // namespace kiln::test
