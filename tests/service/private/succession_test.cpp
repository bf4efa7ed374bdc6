// The private service is upgraded, removed, frozen or slow to come.

#include <fcntl.h>
#include <sys/file.h>

#include <catch2/generators/catch_generators.hpp>
#include <csignal>

#include "core/base/version.hpp"
#include "core/system/home.hpp"
#include "scene.hpp"
#include "tests/support/process_tree.hpp"

namespace kiln::test {
namespace {

TEST_CASE_METHOD(Scene, "The private service makes way when Kiln is upgraded or removed",
                 "[private]") {
  const fs::path bin = install();
  REQUIRE_FALSE(is_hit());
  const pid_t old = home.pid();

  fs::remove_all(bin);
  SECTION("upgraded") {
    install();
  }
  SECTION("removed") {
    kiln = bin_directory() / "kiln";
  }

  CHECK(eventually([&] { return !state_of(old); }));
  CHECK(is_hit());
  shell.directory.write("k.cu", fill_source + "// A miss.\n");
  CHECK_FALSE(is_hit());
}

TEST_CASE_METHOD(Scene, "Clients of earlier releases find the private service in the home",
                 "[private]") {
  compiled();
  shell.environment["KILN_SERVER"] = "unix:" + Home{home.path()}.socket();

  CHECK(shell.json({"stats"}).at("pid") == home.pid());
  CHECK(is_hit());
}

TEST_CASE_METHOD(Scene, "A kilnd that was started by hand for the home is used", "[private]") {
  const Process kilnd{{{bin_directory() / "kilnd"}, home.environment()}};
  REQUIRE(eventually([&] { return !kilnd.out().empty(); }));

  compiled();

  CHECK(shell.json({"stats"}).at("pid") == kilnd.pid());
}

TEST_CASE_METHOD(Scene, "A private service of another release is not used", "[private]") {
  // The release's name is changed in a copy of the program.
  const fs::path kilnd = install() / "kilnd";
  const bool is_older = GENERATE(true, false);
  const std::string own = std::string{kiln_version()} + '\0';
  std::string bytes = read(kilnd);
  for (auto at = bytes.find(own); at != std::string::npos; at = bytes.find(own, at + 1)) {
    bytes.replace(at, 3, is_older ? "0.0" : "9.9");
  }
  REQUIRE(write_file(kilnd, bytes));
  fs::permissions(kilnd, fs::perms::owner_all);
  const Process other{{{kilnd, "--private"}, home.environment()}};
  REQUIRE(eventually([&] { return !other.out().empty(); }));
  const pid_t other_release = home.pid();

  CHECK(text_of(shell.json({"stats"}).at("version")) == kiln_version());

  // An older one hands over its store. A newer one keeps it.
  CHECK(fs::exists(home.path() / "data-2") != is_older);
  if (!is_older) {
    CHECK(state_of(other_release));
    ::kill(other_release, SIGKILL);
  }
}

TEST_CASE("A frozen service is reported, and the private one is replaced", "[private]") {
  Scene own;
  own.shell.environment.erase("KILN_RETRIES");
  own.compiled();
  const pid_t frozen = own.home.pid();
  Service shared;
  ::kill(frozen, SIGSTOP);
  shared.process().signal(SIGSTOP);

  Process doctor{{{own.kiln, "doctor"}, {{"KILN_SERVER", shared.address()}}}};
  const Finished healed = own.compile();
  const Finished given_up = doctor.wait();

  CHECK_THAT(healed.err, ContainsSubstring("not responding"));
  CHECK_THAT(healed.out, ContainsSubstring(R"("cached":true)"));
  CHECK(own.home.pid() != frozen);
  CHECK(given_up.status == 3);
  CHECK_THAT(given_up.err, ContainsSubstring("not responded for 15 seconds"));
}

TEST_CASE_METHOD(Scene, "A caller that waits for another to start the service says so",
                 "[private]") {
  Descriptor lock{::open((home.socket() + ".start").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
  REQUIRE(::flock(lock.get(), LOCK_EX) == 0);

  Process waiting{{{kiln, "stats"}, shell.environment}};

  REQUIRE(eventually([&] { return !waiting.err().empty(); }));
  CHECK_THAT(waiting.err(), ContainsSubstring("waiting for another program"));
  lock = {};
  CHECK(waiting.wait().status == 0);
}

}  // namespace
}  // namespace kiln::test
