#include "client/session/memo.hpp"

#include <array>
#include <atomic>
#include <latch>
#include <thread>

#include "client/session/compile_call.hpp"
#include "tests/support/files.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/process.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

/// Whether the memo had to ask for the key. What it asks gets `entry`.
bool asks(Memo& memo, const std::string& key, const Memo::Entry& entry = {}) {
  bool has_asked = false;
  const auto artifact = memo.answer(key, [&] {
    has_asked = true;
    return entry;
  });
  CHECK(artifact.value().cached == !has_asked);
  return has_asked;
}

/// A source that includes <gain.h>, which is in the second of two -I directories.
struct Project {
  Project() { disk.write("first/unrelated.h", ""); }

  /// With the evidence that a compile would have now.
  Memo::Entry entry() const {
    const std::vector<std::string> words{"-I" + (disk / "first").string(),
                                         "-I" + (disk / "second").string()};
    CompileOptions options = parse_compile_options(words).value();
    const PathMap paths = PathMap::make((disk / "k.cu").string(), options, {}).value();
    HeaderCaches caches{""};
    const CompileCall call{
        caches, {.inputs = {.source = "#include <gain.h>\n"}}, options, paths, {}};
    return {.evidence = call.evidence()};
  }

  TempDir disk;
  fs::path header = disk.write("second/gain.h", "#define GAIN 3\n");
};

TEST_CASE("The memo answers a repeat, and no other request", "[memo]") {
  Memo memo;
  CHECK(asks(memo, "one", {.artifact = {.log = "a warning"}}));

  CHECK(memo.answer("one", [] { return Error{}; }).value().log == "a warning");
  CHECK_FALSE(asks(memo, "one"));
  CHECK(asks(memo, "another"));

  memo.forget("one");
  CHECK(asks(memo, "one"));
}

TEST_CASE_METHOD(Project, "The memo repeats an answer until a header changes", "[memo]") {
  REQUIRE(eventually([&] { return Stamp::of(header).is_settled(); }));
  Memo memo;
  REQUIRE(asks(memo, "key", entry()));
  disk.write("first/bystander.h", "");
  REQUIRE_FALSE(asks(memo, "key"));

  SECTION("by an edit that keeps its size and time") {
    const auto time = fs::last_write_time(header);
    disk.write("second/gain.h", "#define GAIN 4\n");
    fs::last_write_time(header, time);
  }
  SECTION("by its removal") {
    fs::remove(header);
  }
  SECTION("by a new header that shadows it") {
    disk.write("first/gain.h", "#define GAIN 4\n");
  }

  CHECK(asks(memo, "key"));
}

TEST_CASE_METHOD(Project, "The memo does not trust a header that is too new", "[memo]") {
  fs::last_write_time(header, fs::file_time_type::clock::now() + std::chrono::hours{1});
  Memo memo;

  CHECK(asks(memo, "key", entry()));
  CHECK(asks(memo, "key", entry()));
}

TEST_CASE("The memo keeps no error", "[memo]") {
  Memo memo;

  CHECK(error_of(memo.answer("key", [] { return Error{ErrorCode::busy}; })).code ==
        ErrorCode::busy);
  CHECK(asks(memo, "key"));
}

TEST_CASE("An answer in the memo expires, however often it is repeated", "[memo]") {
  Memo memo{limits::mib, std::chrono::seconds{1}};
  REQUIRE(asks(memo, "key"));

  CHECK(eventually([&] { return asks(memo, "key"); }));
}

TEST_CASE("A full memo drops the answer that was used least recently", "[memo]") {
  const Memo::Entry large{.artifact = {.log = std::string(limits::mib * 2 / 5, 'x')}};
  Memo memo{limits::mib};
  asks(memo, "first", large);
  asks(memo, "second", large);
  REQUIRE_FALSE(asks(memo, "first"));

  asks(memo, "third", large);

  CHECK_FALSE(asks(memo, "first"));
  CHECK_FALSE(asks(memo, "third"));
  CHECK(asks(memo, "second"));
}

TEST_CASE("Of the threads that bring the memo one request, one asks", "[memo]") {
  Memo memo;
  std::atomic<int> asked = 0;
  std::atomic<int> answered = 0;
  std::array<std::jthread, 8> threads;
  std::latch started{threads.size()};
  for (auto& thread : threads) {
    thread = std::jthread{[&] {
      started.count_down();
      const auto artifact = memo.answer("key", [&] {
        ++asked;
        started.wait();
        return Memo::Entry{};
      });
      if (artifact) ++answered;
    }};
  }
  for (auto& thread : threads) thread.join();

  CHECK(asked == 1);
  CHECK(answered == 8);
}

}  // namespace
}  // namespace kiln::test
