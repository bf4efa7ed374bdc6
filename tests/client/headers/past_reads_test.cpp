#include <sys/inotify.h>
#include <unistd.h>

#include "client/headers/disk.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "tests/support/nvrtc/bare_nvrtc.hpp"

namespace kiln::test {
namespace {

/// Headers that a walk finds, of which NVRTC reads few.
class Library {
 public:
  Library() {
    std::string skipped;
    for (int i = 0; i < 40; ++i) {
      disk.write(fmt::format("last/skipped/{}.h", i), "#define EXTRA 100\n");
      skipped += fmt::format("#include <skipped/{}.h>\n", i);
    }
    disk.write("last/all.h", fmt::format("#include <value.h>\n#ifdef MORE\n{}#else\n"
                                         "#define EXTRA 0\n#endif\n",
                                         skipped));
    disk.write("last/value.h", "#define VALUE 1\n");
    disk.write("first/unrelated.h", "");
    ::inotify_add_watch(watch_.get(), (disk / "last/skipped").c_str(), IN_OPEN);
  }

  CompileRequest request(std::string_view sum, std::string_view head = "") const {
    return {.source = storing(fmt::format("VALUE + EXTRA + {}", sum),
                              fmt::format("{}#include <all.h>\n", head)),
            .options = {"-I" + (disk / "first").string(), "-I" + (disk / "last").string()},
            .emit = Kind::ptx};
  }

  /// Whether a skipped header was opened since the last call.
  bool was_walked() const {
    std::array<char, 4096> events{};
    bool any = false;
    while (::read(watch_.get(), events.data(), events.size()) > 0) any = true;
    return any;
  }

  TempDir disk;

 private:
  Descriptor watch_{::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
};

TEST_CASE("A new client does not walk again what an earlier one walked", "[headers]") {
  const Kiln kiln;
  const Library library;
  REQUIRE(kiln.stored_number(library.request("0")) == 1);
  REQUIRE(library.was_walked());

  CHECK(kiln.stored_number(library.request("0")) == 1);
  CHECK(kiln.stored_number(library.request("10")) == 11);
  CHECK_FALSE(library.was_walked());
  CHECK(kiln.service.stat("compiles") == 2);

  // The client asks for the read set by itself, which its caller did not.
  CHECK(kiln.compile(library.request("0", "\n")).value().dependencies.empty());
}

TEST_CASE("What earlier compiles read hides no change, and costs no second job", "[headers]") {
  const Kiln kiln;
  const Library library;
  REQUIRE(eventually([&] { return Stamp::of(library.disk / "first/unrelated.h").is_settled(); }));
  const Client running = kiln.newcomer();
  for (const char* sum : {"0", "1"}) running.compile(library.request(sum)).value();

  std::string head;
  int value = 0;
  const auto edit = [&](const char* path, const char* text) {
    library.disk.write(path, text);
    library.disk.write("last/new.h", "#define VALUE 7\n");
    value = 7;
  };
  SECTION("an edit") {
    edit("last/value.h", "#define VALUE 7\n");
  }
  SECTION("a header that shadows another") {
    edit("first/value.h", "#define VALUE 7\n");
  }
  SECTION("a new include") {
    edit("last/value.h", "#include <new.h>\n");
  }
  SECTION("a macro that takes another branch") {
    head = "#define MORE\n";
    value = 101;
  }

  const CompileRequest request = library.request("0", head);
  CHECK(kiln.stored_number(request) == value);
  CHECK(running.compile(request).value().handle == kiln.compile(request).value().handle);
  CHECK(kiln.service.stat("compiles") == 3);
}

TEST_CASE("A damaged note of earlier reads costs only a walk", "[headers]") {
  const Kiln kiln;
  const Library library;
  REQUIRE(kiln.stored_number(library.request("0")) == 1);
  REQUIRE(library.was_walked());
  const std::filesystem::directory_iterator note{kiln.service.settings().home + "/reads"};
  std::string bytes = read(note->path());
  ++bytes.at(bytes.find("value.h"));
  REQUIRE(write_file(note->path(), bytes));

  CHECK(kiln.stored_number(library.request("0")) == 1);
  CHECK(library.was_walked());
}

}  // namespace
}  // namespace kiln::test
