#include "cache/store/store.hpp"

#include <sys/resource.h>

#include <catch2/generators/catch_generators.hpp>
#include <csignal>
#include <fstream>

#include "core/compression/compression.hpp"
#include "tests/cache/samples.hpp"
#include "tests/support/files.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/process.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using limits::mib;

class TestStore {
 public:
  explicit TestStore(std::uint64_t capacity = 64 * mib) { open(capacity); }

  void open(std::uint64_t capacity = 64 * mib) {
    close();
    store_ = Store::open({directory.path(), capacity, reports_.sink()}).value();
  }
  void close() { store_.reset(); }
  Store* operator->() { return store_.get(); }

  void fill(unsigned from, unsigned until, std::size_t size = 2000) {
    for (unsigned n = from; n < until; ++n) store_->put(alice, key_of(n), output_of(n, size));
  }

  /// Whether the result is there. If it is, it has to be right.
  bool has(unsigned number, std::size_t size = 2000) {
    const auto outcomes = store_->outcomes(alice, key_of(number));
    const auto found = outcomes.empty() ? std::nullopt : store_->with_products(alice, outcomes[0]);
    if (!found) return false;
    const JobOutput expected = output_of(number, size);
    REQUIRE((found->outcome == expected.outcome &&
             found->products.at(0).bytes == expected.products[0].bytes));
    return true;
  }

  unsigned count(unsigned from, unsigned until, std::size_t size = 2000) {
    unsigned found = 0;
    for (unsigned n = from; n < until; ++n) found += has(n, size) ? 1 : 0;
    return found;
  }

  std::string reports() { return reports_.text(); }

  fs::path largest_file(std::string_view name_part) const {
    fs::path largest;
    for (const auto& file : fs::directory_iterator{directory / "db"}) {
      if (file.path().filename().string().find(name_part) == std::string::npos) continue;
      if (largest.empty() || file.file_size() > fs::file_size(largest)) largest = file.path();
    }
    return largest;
  }

  TempDir directory;

 private:
  Reports reports_;
  std::unique_ptr<Store> store_;
};

/// While it lives, no file of this process can grow, as on a full disk.
class NoRoom {
 public:
  NoRoom() : handler_{std::signal(SIGXFSZ, SIG_IGN)} {
    ::getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit none{0, before_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &none);
  }
  ~NoRoom() {
    ::setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  sighandler_t handler_;
  rlimit before_{};
};

void flip_middle_byte(const fs::path& file) {
  std::string bytes = read(file);
  bytes[bytes.size() / 2] ^= 0x10;
  std::ofstream{file, std::ios::binary} << bytes;
}

std::map<fs::path, std::string> snapshot(const fs::path& directory) {
  std::map<fs::path, std::string> files;
  for (const auto& file : fs::recursive_directory_iterator{directory}) {
    files[file.path()] = file.is_regular_file() ? read(file.path()) : "";
  }
  return files;
}

const NoteKey some_note{sha256("note")};

}  // namespace

TEST_CASE("What was stored is there after a restart", "[store]") {
  const std::size_t size = GENERATE(0, 2000, 256 * 1024 - 16, 3 * mib);
  TestStore store;
  store.fill(0, 3, size);
  store->put_blob(alice, "header");
  store->put_note(alice, some_note, "first");
  store->put_note(alice, some_note, "second");
  const StoreStats before = store->stats();

  store.open();

  CHECK(store.count(0, 4, size) == 3);
  CHECK(store->has_blob(alice, digest_of("header")));
  CHECK(store->blob(alice, digest_of("header")) == "header");
  CHECK(store->note(alice, some_note) == "second");
  CHECK(store->stats().results == 3);
  CHECK(store->stats().bytes == before.bytes);
  CHECK(store.reports().empty());
}

TEST_CASE("A long note is replaced whole by a short one", "[store]") {
  TestStore store;
  store->put_note(alice, some_note, noise(1, mib));
  store->put_note(alice, some_note, noise(2, mib / 2));

  CHECK((store->note(alice, some_note) == noise(2, mib / 2)));
  CHECK(store->stats().bytes < mib * 3 / 4);
}

TEST_CASE("One tenant finds nothing of another in the store", "[store]") {
  TestStore store;
  const JobOutput output = store->put(alice, key_of(1), output_of(1));
  store->put_note(alice, some_note, "private");

  CHECK(store->outcomes(bob, key_of(1)).empty());
  CHECK_FALSE(store->record(bob, output.outcome.handles[0]));
  CHECK_FALSE(store->has_blob(bob, output.products[0].record.blob));
  CHECK_FALSE(store->note(bob, some_note));
}

TEST_CASE("The first outcome stored for a read set wins", "[store]") {
  TestStore store;
  store->put(alice, key_of(1), output_of(1));

  const JobOutput standing = store->put(alice, key_of(1), output_of(2));

  CHECK(standing.outcome == output_of(1).outcome);
  CHECK(standing.products.at(0).bytes == output_of(1).products[0].bytes);
  CHECK(store->outcomes(alice, key_of(1)).size() == 1);
}

TEST_CASE("An outcome whose product is gone gives way to a new one", "[store]") {
  TestStore store;
  store->put(alice, key_of(1), {output_of(2).outcome});

  store->put(alice, key_of(1), output_of(1));

  CHECK(store.has(1));
}

TEST_CASE("A key keeps its 16 most recently used outcomes, and those that are pinned", "[store]") {
  TestStore store;
  const auto version = [](unsigned number) { return output_of(1, 100, number); };
  for (unsigned n = 0; n < 16; ++n) store->put(alice, key_of(1), version(n));
  store->touch(alice, key_of(1), version(0).outcome.reads);
  store->pin(alice, some_note, {{{key_of(1), version(1).outcome}}}).value();

  store->put(alice, key_of(1), version(16));
  store->put(alice, key_of(1), version(17));

  const auto outcomes = store->outcomes(alice, key_of(1));
  CHECK(outcomes.size() == 17);
  CHECK(outcomes.front() == version(17).outcome);
  CHECK(contains(outcomes, version(0).outcome));
  CHECK(contains(outcomes, version(1).outcome));
  CHECK_FALSE(contains(outcomes, version(2).outcome));
}

TEST_CASE("Eviction takes the least recently used first, across a restart", "[store]") {
  TestStore store{mib};
  store.fill(0, 300);
  REQUIRE(store.count(0, 10) == 10);
  store.open(mib);

  store.fill(300, 500);

  CHECK(store.count(0, 10) == 10);
  CHECK(store.count(10, 50) == 0);
  CHECK(store.count(200, 500) == 300);
  CHECK(store->stats().evictions > 0);
}

TEST_CASE("The capacity holds under steady writes, on disk too", "[store]") {
  constexpr std::uint64_t capacity = 16 * mib;
  TestStore store{capacity};
  std::uint64_t most_live = 0;
  for (unsigned n = 0; n < 4000; n += 50) {
    store.fill(n, n + 50, 20'000);
    most_live = std::max(most_live, store->stats().bytes);
  }

  CHECK(most_live <= capacity);
  CHECK(store.count(3300, 4000, 20'000) == 700);
  CHECK(eventually([&] { return store->stats().disk_bytes <= capacity * 5 / 4 + mib; }));

  store.open(capacity / 8);
  CHECK(store->stats().bytes <= capacity / 8);
  CHECK(eventually([&] { return store->stats().disk_bytes <= capacity / 8 * 5 / 4 + mib; }));
}

TEST_CASE("A pinned result stays until every pin on it is gone", "[store]") {
  TestStore store{mib};
  const NoteKey other_note{sha256("other")};
  store.fill(0, 1);
  const std::vector<KeyedOutcome> first{{key_of(0), output_of(0).outcome}};
  store->pin(alice, some_note, first).value();
  store->pin(alice, other_note, first).value();
  store->unpin(alice, other_note).value();
  store.open(mib);

  store.fill(1, 600);
  CHECK(store.has(0));
  CHECK(store->is_pinned(alice, some_note));

  store->unpin(alice, some_note).value();
  store.fill(600, 1200);
  CHECK_FALSE(store.has(0));
  CHECK(store->stats().pinned_bytes == 0);
}

TEST_CASE("Pins may not take the whole store", "[store]") {
  TestStore store{mib};
  store.fill(0, 1, 900'000);

  const auto refusal =
      error_of(store->pin(alice, some_note, {{{key_of(0), output_of(0, 900'000).outcome}}}));

  CHECK(refusal.code == ErrorCode::too_large);
  CHECK_THAT(refusal.message, ContainsSubstring("--cache-size"));
  CHECK(store->stats().pinned_bytes == 0);
}

TEST_CASE("A result larger than the store can be fetched, and evicts nothing", "[store]") {
  TestStore store{mib};
  store.fill(0, 10);

  store.fill(10, 11, 2 * mib);

  CHECK(store.has(10, 2 * mib));
  CHECK(store.count(0, 10) == 10);
}

TEST_CASE("A directory that is in use is refused", "[store]") {
  TestStore store;

  const Error refusal = error_of(Store::open({store.directory.path()}));

  CHECK(refusal.code == ErrorCode::busy);
  CHECK_THAT(refusal.message, ContainsSubstring("another kilnd"));
}

TEST_CASE("A store of a newer format is refused untouched", "[store]") {
  TestStore store;
  store.fill(0, 3);
  store.close();
  fs::rename(store.directory / "format-1", store.directory / "format-2");
  const auto before = snapshot(store.directory.path());

  const Error refusal = error_of(Store::open({store.directory.path()}));

  CHECK_THAT(refusal.message, ContainsSubstring("format 2"));
  CHECK((snapshot(store.directory.path()) == before));
}

TEST_CASE("Damage is set aside and reported, and the rest of the store is kept", "[store]") {
  const std::string file = GENERATE(".sst", "MANIFEST", "CURRENT");
  const std::string damage = GENERATE("flip", "truncate", "remove");
  CAPTURE(file, damage);
  TestStore store{8 * mib};
  store.fill(0, 400);
  store.close();
  const fs::path victim = store.largest_file(file);
  if (damage == "flip") flip_middle_byte(victim);
  if (damage == "truncate") fs::resize_file(victim, fs::file_size(victim) / 2);
  if (damage == "remove") fs::remove(victim);

  store.open(8 * mib);
  // A flipped byte in a table comes to light only when its block is read.
  REQUIRE(eventually([&] {
    store.count(0, 400);
    return store.reports().find("set aside") != std::string::npos && store->stats().writable;
  }));

  CHECK(fs::exists(store.directory / "damaged"));
  CHECK(store.count(0, 400) >= (file == ".sst" ? 1 : 400));
  store.fill(0, 400);
  store.open(8 * mib);
  CHECK(store.count(0, 400) == 400);
  CHECK(store->stats().results == 400);
}

TEST_CASE("Pins outlast a repair", "[store]") {
  TestStore store{mib};
  store.fill(0, 1);
  store->pin(alice, some_note, {{{key_of(0), output_of(0).outcome}}}).value();
  const StoreStats before = store->stats();
  store.close();
  fs::remove(store.largest_file("MANIFEST"));

  store.open(mib);

  CHECK(store->stats().bytes == before.bytes);
  CHECK(store->stats().pinned_bytes == before.pinned_bytes);
  store.fill(1, 600);
  CHECK(store.has(0));
}

TEST_CASE("Results are served while the disk is full, and storing resumes by itself", "[store]") {
  const bool starts_full = GENERATE(false, true);
  TestStore store;
  store.fill(0, 10);
  if (starts_full) store.close();
  unsigned served = 0;
  bool writable = true;
  {
    const NoRoom full;
    if (starts_full) store.open();
    store.fill(10, 20);
    served = store.count(0, 20);
    writable = store->stats().writable;
  }
  CHECK(served == 20);
  CHECK_FALSE(writable);
  CHECK_THAT(store.reports(), ContainsSubstring("cannot be written"));

  REQUIRE(eventually([&] { return store->stats().writable; }));
  store.fill(20, 30);
  store.open();

  CHECK(store.count(0, 10) + store.count(20, 30) == 20);
  CHECK_THAT(store.reports(), ContainsSubstring("written again"));
}

TEST_CASE("A frame that is damaged or would grow past the limit is not decompressed", "[store]") {
  const std::string text = noise(1, 50) + std::string(mib, 'x');
  const std::string frame = compress(text);

  CHECK((decompress(frame, text.size()) == text));
  CHECK_FALSE(decompress(frame, text.size() - 1));
  for (std::size_t at = 0; at < frame.size(); ++at) {
    std::string flipped = frame;
    flipped[at] ^= 1;
    CHECK((decompress(flipped, 2 * mib).value_or(text) == text));
    CHECK_FALSE(decompress(frame.substr(0, at), 2 * mib));
  }
}

}  // namespace kiln::test
