// The private service with a home that is shared, unusable, deleted or oddly named.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/system/home.hpp"
#include "kiln/client.hpp"
#include "scene.hpp"

namespace kiln::test {
namespace {

/// What a machine sees of a store that another one has open, if their locks do not meet.
fs::path lease_elsewhere(const fs::path& store) {
  fs::path lease = store / "owner/another-machine.abcdef";
  fs::create_directories(lease.parent_path());
  fs::create_symlink("..", lease);
  return lease;
}

TEST_CASE_METHOD(Scene, "Two machines that share a home each get a store of their own",
                 "[private]") {
  REQUIRE_FALSE(is_hit());
  home.kill();  // Its socket in the home now refuses connections, as another machine's would.
  fs::remove_all(home.path() / "data/owner");
  const fs::path lease = lease_elsewhere(home.path() / "data");
  const std::string first_store = read(home.path() / "data/db/CURRENT");

  CHECK_FALSE(is_hit());
  CHECK(is_hit());
  CHECK(fs::exists(home.path() / "data-2/db/CURRENT"));
  CHECK(read(home.path() / "data/db/CURRENT") == first_store);

  // Once that machine has been gone for long enough, its results are this one's to use.
  shell.output({"stop"});
  fs::remove_all(home.path() / "data-2");
  const std::array<timespec, 2> long_ago{};
  REQUIRE(::utimensat(AT_FDCWD, lease.c_str(), long_ago.data(), AT_SYMLINK_NOFOLLOW) == 0);
  CHECK(is_hit());
}

TEST_CASE_METHOD(Scene, "A home that can hold no store leads to a local one, with one notice",
                 "[private]") {
  std::string reason;
  SECTION("as it cannot be made") {
    shell.environment["KILN_HOME"] = shell.directory.write("file", "") / "home";
    reason = "cannot make the directory";
  }
  SECTION("as other machines have all its stores") {
    REQUIRE_FALSE(is_hit());
    shell.output({"stop"});
    for (const char* name : {"data-2", "data-3", "data-4"}) {
      fs::copy(home.path() / "data", home.path() / name, fs::copy_options::recursive);
      lease_elsewhere(home.path() / name);
    }
    lease_elsewhere(home.path() / "data");
    reason = "all 4 stores";
  }
  shell.environment["KILN_LOCAL_DIR"] = shell.directory.path();
  shell.environment["KILND_IDLE_EXIT"] = "1m";

  const Finished first = compile();
  shell.output({"stop"});
  const Finished second = compile();
  shell.output({"stop"});

  CHECK(first.status == 0);
  CHECK_THAT(first.err, ContainsSubstring(reason) && ContainsSubstring("KILN_HOME") &&
                            ContainsSubstring(shell.directory.path()));
  CHECK_THAT(second.out, ContainsSubstring(R"("cached":true)"));
  CHECK(second.err.empty());
}

TEST_CASE_METHOD(Scene, "A home that is read-only or another user's still gives a cache",
                 "[private]") {
  Words as_user;
  if (::geteuid() == 0) as_user = {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"};
  install();
  fs::permissions(shell.directory.path(), fs::perms::all);
  const fs::path closed = shell.directory / "closed";
  fs::create_directory(closed);
  REQUIRE(::chmod(closed.c_str(), 0555) == 0);
  shell.environment["KILN_HOME"] = closed;
  shell.environment["KILN_LOCAL_DIR"] = shell.directory.path();
  shell.environment["KILND_IDLE_EXIT"] = "1m";

  const Finished first = compile(as_user);
  const Finished second = compile(as_user);
  as_user.insert(as_user.end(), {kiln, "stop"});
  shell.run(as_user);

  CHECK_THAT(first.err, ContainsSubstring("Permission denied") && ContainsSubstring("KILN_HOME"));
  CHECK_THAT(second.out, ContainsSubstring(R"("cached":true)"));
}

TEST_CASE_METHOD(Scene, "A home that is deleted in use gives way to a sound new one", "[private]") {
  for (int round = 0; round < 3; ++round) {
    CHECK_FALSE(is_hit());
    shell.environment.erase("KILN_RETRIES");  // The old service may end under the next request.
    REQUIRE(eventually([&] { return shell.run({"rm", "-rf", home.path()}).status == 0; }));
  }
  CHECK_FALSE(is_hit());
  shell.output({"stop"});

  CHECK(is_hit());
}

TEST_CASE_METHOD(Scene, "Callers find one service, whatever their TMPDIR and name for the home",
                 "[private]") {
  shell.environment["TMPDIR"] = "/nonexistent";
  REQUIRE_FALSE(is_hit());
  const pid_t first = home.pid();

  fs::create_directory_symlink(home.path(), shell.directory / "link");
  shell.environment["TMPDIR"] = shell.directory.path();
  shell.environment["KILN_HOME"] = "link/";

  CHECK(is_hit());
  CHECK(shell.json({"stats"}).at("pid") == first);
}

TEST_CASE_METHOD(Scene, "A relative home keeps its meaning when the program changes directory",
                 "[private]") {
  fs::create_directory_symlink(home.path().parent_path(), shell.directory / "relative");
  shell.environment["KILN_HOME"] = "relative/home";

  const Finished moved = shell.run({bin_directory() / "test-private", "[moves]"});

  CHECK(moved.status == 0);
  CHECK(is_hit());
}

TEST_CASE("A program that changes directory and then compiles", "[.][moves]") {
  const TempDir elsewhere;
  fs::current_path(elsewhere.path());
  CHECK(Client{}.compile({.source = fill_source, .path = "k.cu"}));
  CHECK(fs::is_empty(elsewhere.path()));
}

TEST_CASE_METHOD(Scene, "A local directory that others can write is not trusted", "[private]") {
  const fs::path planted = shell.directory / fmt::format("kiln-{}", ::geteuid());
  fs::create_directory(planted);
  fs::permissions(planted, fs::perms::all);
  shell.environment["KILN_LOCAL_DIR"] = shell.directory.path();

  const Finished refused = compile();

  CHECK(refused.status == 3);
  CHECK_THAT(refused.err, ContainsSubstring("KILN_LOCAL_DIR"));
  CHECK(fs::is_empty(planted));
}

}  // namespace
}  // namespace kiln::test
