#include "cache/sets/working_sets.hpp"

#include "cache/sets/set_archive.hpp"
#include "core/base/codec.hpp"
#include "tests/cache/samples.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/valkey.hpp"

namespace kiln::test {
namespace {

using limits::mib;

const protocol::ToolkitInfo this_build{.fingerprint = {sha256("this build")}};
const protocol::ToolkitInfo other_build{.fingerprint = {sha256("other build")}};
const std::vector<protocol::ToolkitInfo> usual{this_build};

SetMember member_of(unsigned number, const std::vector<protocol::ToolkitInfo>& offered = usual) {
  SetMember member{.key = key_of(number),
                   .reads = digest_of(output_of(number).outcome.reads),
                   .inputs = InputsDigest{sha256(fmt::format("inputs {}", number))},
                   .toolkit = this_build.fingerprint,
                   .release = std::string{kiln_version()}};
  for (const auto& toolkit : offered) member.toolkits_offered.push_back(toolkit.fingerprint);
  return member;
}

struct Node {
  explicit Node(std::uint64_t capacity = 64 * mib, const ValkeyServer* valkey = nullptr)
      : store{Store::open({directory.path(), capacity, reports.sink()}).value()},
        shared{valkey ? SharedTier::connect(
                            {parse_valkey_address(valkey->url()).value(), "", patience},
                            store->retirements())
                            .value()
                      : nullptr},
        sets{std::in_place, *store, shared.get(), reports.sink()} {}

  WorkingSets* operator->() { return &*sets; }

  /// As a program does, with this set if there is one.
  void use(unsigned from, unsigned until, const std::string& set = "") {
    for (unsigned n = from; n < until; ++n) {
      store->put(alice, key_of(n), output_of(n));
      if (shared) shared->publish(alice, key_of(n), output_of(n));
      if (!set.empty()) sets->join(alice, set, member_of(n));
    }
  }

  std::size_t prefetched(const std::vector<protocol::ToolkitInfo>& toolkits = usual) {
    return sets->prefetch(alice, "train", toolkits).results.size();
  }

  TempDir directory;
  Reports reports;
  std::unique_ptr<Store> store;
  std::unique_ptr<SharedTier> shared;
  std::optional<WorkingSets> sets;
};

}  // namespace

TEST_CASE("A set gives back each result that joined it once, to its tenant alone", "[sets]") {
  Node node;
  node.use(0, 3, "train");
  node.use(0, 2, "train");
  node.use(3, 5, "other");
  node.sets.emplace(*node.store, nullptr, node.reports.sink());

  const protocol::Prefetch prefetch = node->prefetch(alice, "train", usual);

  REQUIRE(prefetch.results.size() == 3);
  CHECK(prefetch.read_sets == std::vector{encode(output_of(0).outcome.reads)});
  const auto second = std::ranges::find(prefetch.results, *member_of(1).inputs,
                                        &protocol::PrefetchedResult::inputs);
  REQUIRE(second != prefetch.results.end());
  CHECK(is_intact(second->answer.products.at(0), output_of(1).outcome.handles[0]));
  CHECK(second->answer.log == "log of 1");
  CHECK(node->list(alice).size() == 2);
  CHECK(node->list(bob).empty());
  CHECK(node->prefetch(bob, "train", usual).results.empty());
  CHECK(error_of(node->export_set(bob, "train")).code == ErrorCode::not_found);
}

TEST_CASE("A result is prefetched only while its request would get the same key", "[sets]") {
  Node node;
  node.use(0, 1, "train");
  CHECK(node.prefetched({other_build}) == 0);
  CHECK(node.prefetched({other_build, this_build}) == 0);

  node->join(alice, "train", member_of(0, {this_build, other_build}));
  CHECK(node.prefetched({this_build, other_build}) == 1);
  CHECK(node.prefetched({this_build}) == 1);
  CHECK(node.prefetched({other_build, this_build}) == 0);
  CHECK(node.prefetched({other_build}) == 0);

  SetMember from_another_release = member_of(0);
  from_another_release.release = "0.0.1";
  node->join(alice, "train", from_another_release);
  CHECK(node.prefetched() == 0);
}

TEST_CASE("A pinned set keeps its results and those that join later, until unpinned", "[sets]") {
  Node node{mib};
  node.use(0, 5, "train");
  CHECK(node->pin(alice, "train").value().results == 5);
  node.use(5, 8, "train");
  REQUIRE(node->list(alice).at(0).results == 8);

  node.use(100, 700);
  CHECK(node->list(alice).at(0).pinned);
  CHECK(node.prefetched() == 8);

  node->unpin(alice, "train").value();
  node.use(700, 1300);
  CHECK(node.prefetched() == 0);
  CHECK(error_of(node->pin(alice, "never run")).code == ErrorCode::not_found);
}

TEST_CASE("A set made on one node is prefetched and pinned on another", "[sets]") {
  ValkeyServer valkey;
  Node first{64 * mib, &valkey};
  Node second{64 * mib, &valkey};
  first.use(0, 4, "train");
  second.use(4, 6, "train");

  REQUIRE(eventually([&] { return second->list(alice).at(0).results == 6; }));
  CHECK(first.prefetched() == 6);
  second->pin(alice, "train").value();

  valkey.restart();
  CHECK(second.prefetched() == 6);
}

TEST_CASE("An export warms another node, and says what that has no toolkit for", "[sets]") {
  Node online;
  online.use(0, 5, "train");
  const std::string file = online->export_set(alice, "train").value();
  Node offline;

  const SetImport imported = offline->import_set(alice, file, usual).value();

  CHECK(imported.set.name == "train");
  CHECK(imported.results == 5);
  CHECK(imported.without_toolkit == 0);
  CHECK(offline.prefetched() == 5);
  CHECK(offline->import_set(alice, file, {&other_build, 1}).value().without_toolkit == 5);
  CHECK(offline->list(alice).at(0).results == 5);
}

TEST_CASE("An export that does not fit the cache is not called imported", "[sets]") {
  Node large;
  large.use(0, 600, "train");

  const Error refusal =
      error_of(Node{mib}->import_set(alice, large->export_set(alice, "train").value(), usual));

  CHECK_THAT(refusal.message, ContainsSubstring("--cache-size"));
}

TEST_CASE("An export that is damaged, cut, forged or newer is refused whole", "[sets]") {
  Node node;
  ArchiveWriter writer{"train"};
  writer.add({member_of(1), output_of(1, 40)}).value();
  const std::string file = writer.finish();
  REQUIRE(read_archive(file));

  for (std::size_t at = 0; at < file.size(); ++at) {
    std::string flipped = file;
    flipped[at] ^= 1;
    CHECK_FALSE(node->import_set(alice, flipped, usual));
    CHECK_FALSE(node->import_set(alice, file.substr(0, at), usual));
  }
  JobOutput forged = output_of(2);
  forged.products[0].bytes[0] ^= 1;
  writer.add({member_of(2), forged}).value();
  CHECK(error_of(node->import_set(alice, writer.finish(), usual)).code == ErrorCode::bad_input);
  CHECK_THAT(error_of(node->import_set(alice, "kiln set 2\nanything", usual)).message,
             ContainsSubstring("newer Kiln"));
  CHECK(node.store->stats().bytes == 0);
}

TEST_CASE("A set's name is any printable text, and stays one segment of a route", "[sets]") {
  CHECK(check_set_name("job/7 größe?"));
  CHECK_FALSE(check_set_name(""));
  CHECK_FALSE(check_set_name("two\nlines"));
  CHECK_FALSE(check_set_name("\xff"));
  CHECK_FALSE(check_set_name(std::string(limits::set_name_bytes + 1, 'x')));
  CHECK(set_route("../a b?", "pin") == "/v1/sets/%2e%2e%2fa%20b%3f/pin");
}

}  // namespace kiln::test
