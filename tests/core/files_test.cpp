#include "core/base/files.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>

#include "core/base/text.hpp"
#include "tests/support/files.hpp"
#include "tests/support/matchers.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

/// For a step that changes the process for good.
bool holds_in_child(const std::function<bool()>& condition) {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(condition() ? 0 : 1);
  int status = 1;
  ::waitpid(child, &status, 0);
  return status == 0;
}

bool writes_without_privileges(const fs::path& file) {
  constexpr uid_t nobody = 65534;
  return holds_in_child([&] {
    return ::chdir(file.parent_path().c_str()) == 0 &&
           (::geteuid() != 0 || ::setuid(nobody) == 0) && write_file(file.filename(), "new");
  });
}

TEST_CASE("An output leaves the drafts of another container with the same process id alone",
          "[core][files]") {
  const TempDir disk;
  std::vector<fs::path> drafts;
  for (int serial = 1; serial <= 200; ++serial) {
    drafts.push_back(disk.write(fmt::format(".kiln-{}-{}", ::getpid(), serial), "theirs"));
  }

  write_file(disk / "out", "ours").value();

  CHECK(read(disk / "out") == "ours");
  CHECK(std::ranges::all_of(drafts, [](const fs::path& draft) { return read(draft) == "theirs"; }));
  CHECK(std::ranges::distance(fs::directory_iterator{disk.path()}) == 201);
}

TEST_CASE("An output goes through whatever stands at its path", "[core][files]") {
  const TempDir disk;
  const fs::path real = disk.write("store/real", "what was there");
  fs::path out = disk / "out";

  SECTION("links, to a file or to none yet") {
    fs::create_symlink("store/next", out);
    fs::create_symlink("real", disk / "store/next");
    write_file(out, "first").value();
    CHECK(read(real) == "first");
    fs::remove(real);
    write_file(out, "new").value();
    CHECK((fs::is_symlink(out) && fs::is_symlink(disk / "store/next")));
  }
  SECTION("a second name") {
    fs::create_hard_link(real, out);
    write_file(out, "new").value();
  }
  SECTION("a file with a mode of its own") {
    fs::permissions(real, fs::perms{0710});
    write_file(real, "new").value();
    CHECK(fs::status(real).permissions() == fs::perms{0710});
  }
  SECTION("a descriptor, as in -o /dev/stdout > file") {
    const Descriptor held{::open(real.c_str(), O_RDONLY)};
    write_file(fmt::format("/dev/fd/{}", held.get()), "new").value();
    CHECK(read_all(held.get(), "held", 100).value() == "new");
  }
  SECTION("a file in a directory that cannot be written") {
    fs::permissions(real, fs::perms{0666});
    fs::permissions(real.parent_path(), fs::perms{0555});
    CHECK(writes_without_privileges(real));
    fs::permissions(real.parent_path(), fs::perms{0755});
  }
  SECTION("a read-only file, whose other name keeps the old bytes") {
    fs::create_hard_link(real, out);
    fs::permissions(real, fs::perms{0444});
    fs::permissions(real.parent_path(), fs::perms{0777});
    CHECK(writes_without_privileges(real));
    CHECK(read(out) == "what was there");
  }
  CHECK(read(real) == "new");
}

TEST_CASE("An output that cannot be written says why, and leaves what was there", "[core][files]") {
  const TempDir disk;
  const fs::path out = disk.write("out", "what was there");
  fs::create_symlink("loop", disk / "loop");

  CHECK_THAT(error_of(write_file(disk.path(), "")).message, ContainsSubstring("Is a directory"));
  CHECK_THAT(error_of(write_file(disk / "loop", "")).message, ContainsSubstring("symbolic links"));
  CHECK_THAT(error_of(write_file("/dev/full", "x")).message, ContainsSubstring("No space"));
  CHECK(holds_in_child([&] {
    const rlimit small{20, 20};
    std::signal(SIGXFSZ, SIG_IGN);
    return ::setrlimit(RLIMIT_FSIZE, &small) == 0 && !write_file(out, std::string(100, 'x'));
  }));

  CHECK(read(out) == "what was there");
  CHECK(std::ranges::distance(fs::directory_iterator{disk.path()}) == 2);
}

}  // namespace
}  // namespace kiln::test
