// The private service takes nothing from the program that happens to start it.

#include <sched.h>
#include <sys/resource.h>

#include "scene.hpp"

namespace kiln::test {
namespace {

int cores_of(pid_t process) {
  cpu_set_t cores;
  REQUIRE(::sched_getaffinity(process, sizeof cores, &cores) == 0);
  return CPU_COUNT(&cores);
}

rlim_t limit_of(pid_t process, __rlimit_resource resource) {
  rlimit limit{};
  REQUIRE(::prlimit(process, resource, nullptr, &limit) == 0);
  return limit.rlim_cur;
}

/// Root could otherwise raise its priority and its hard limits again.
Words unprivileged(const Words& wrapper) {
  Words words;
  if (::geteuid() == 0) words = {"setpriv", "--bounding-set=-sys_nice,-sys_resource"};
  words.insert(words.end(), wrapper.begin(), wrapper.end());
  return words;
}

TEST_CASE_METHOD(Scene, "A caller that is pinned to a core starts a service for all cores",
                 "[private]") {
  if (cores_of(0) == 1) SKIP("there is only one core");
  shell.environment.erase("KILND_WORKERS");

  compiled({"taskset", "--cpu-list", std::to_string(::sched_getcpu())});

  CHECK(cores_of(home.pid()) >= cores_of(0));
  CHECK(shell.json({"stats"}).at("workers") != 1);
}

TEST_CASE_METHOD(Scene, "The first caller's soft limits are not the service's", "[private]") {
  if (std::getenv("KILN_TEST_SANITIZER")) SKIP("a sanitizer needs terabytes of address space");
  compiled(unprivileged({"prlimit", "--fsize=4096:", "--as=1000000000:", "--cpu=5:"}));

  for (const __rlimit_resource resource : {RLIMIT_FSIZE, RLIMIT_AS, RLIMIT_CPU}) {
    CHECK(limit_of(home.pid(), resource) >= limit_of(0, resource));
  }
}

TEST_CASE_METHOD(Scene, "A service that could not shed a restriction makes way for a free one",
                 "[private]") {
  Words wrapper;
  SECTION("a low priority") {
    if (::getpriority(PRIO_PROCESS, 0) == 19) SKIP("this test has the lowest priority itself");
    wrapper = {"nice", "-n", "19"};
  }
  SECTION("a hard limit") {
    wrapper = {"prlimit", "--fsize=1000000000"};
  }
  compiled(unprivileged(wrapper));
  const pid_t restricted = home.pid();
  compiled(unprivileged(wrapper));
  REQUIRE(home.pid() == restricted);

  CHECK(is_hit());

  CHECK(home.pid() != restricted);
  CHECK(::getpriority(PRIO_PROCESS, home.pid()) <= ::getpriority(PRIO_PROCESS, 0));
  CHECK(limit_of(home.pid(), RLIMIT_FSIZE) >= limit_of(0, RLIMIT_FSIZE));
}

TEST_CASE_METHOD(Scene, "A hard limit on file size that leaves no room is named as the cause",
                 "[private]") {
  const Finished refused = compile(unprivileged({"prlimit", "--fsize=4096"}));

  CHECK(refused.status != 0);
  CHECK_THAT(refused.err, ContainsSubstring("ulimit -f"));
  CHECK_FALSE(is_hit());
}

}  // namespace
}  // namespace kiln::test
