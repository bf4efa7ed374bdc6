// Workers and fork servers that are stopped, that cannot be started, or that run out of memory.

#include <csignal>

#include "tests/support/marked_kernels.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/process_tree.hpp"
#include "tests/support/service.hpp"

namespace kiln::test {
namespace {

pid_t fork_server_of(const Service& service) {
  return children_of(service.pid()).at(0);
}

std::vector<pid_t> idle_workers_of(const Service& service) {
  std::vector<pid_t> workers;
  REQUIRE(eventually([&] { return (workers = children_of(fork_server_of(service))).size() == 2; }));
  return workers;
}

bool readiness_comes_to(const Service& service, int status) {
  return eventually([&] { return service.get("/readyz").status == status; });
}

TEST_CASE("A stopped fork server makes the node unready until it is replaced", "[faults]") {
  const Service service;
  const pid_t stopped = fork_server_of(service);

  ::kill(stopped, SIGSTOP);

  CHECK(readiness_comes_to(service, 503));
  CHECK(service.get("/healthz").status == 200);
  CHECK(readiness_comes_to(service, 200));
  CHECK(eventually([&] { return !state_of(stopped); }));
  CHECK(MarkedKernels{}.faults(service.settings(), 0, 3) == "");
}

TEST_CASE("Time that a stopped process loses is not blamed on the input", "[faults]") {
  const Service service{{"--job-timeout", "4s"}};
  const std::vector<pid_t> workers = idle_workers_of(service);

  SECTION("the fork server and its workers") {
    ::kill(-fork_server_of(service), SIGSTOP);
  }
  SECTION("the workers alone") {
    for (const pid_t worker : workers) ::kill(worker, SIGSTOP);
  }

  CHECK(MarkedKernels{}.faults(service.settings(), 0, 3) == "");
}

TEST_CASE("A node is unready for as long as it cannot replace a fork server", "[faults]") {
  const TempDir directory;
  const std::filesystem::path toolkit = directory / "cuda";
  std::filesystem::create_directory_symlink(toolkit_directory(), toolkit);
  const Service service{{"--toolkit", toolkit}};

  std::filesystem::remove(toolkit);
  ::kill(fork_server_of(service), SIGKILL);
  REQUIRE(eventually([&] { return service.log().find("cannot replace") != std::string::npos; }));
  CHECK_THAT(service.get("/readyz").body, ContainsSubstring("does not answer"));

  std::filesystem::create_directory_symlink(toolkit_directory(), toolkit);
  CHECK(readiness_comes_to(service, 200));
}

TEST_CASE("Short of memory, the kernel kills a worker before the service", "[faults]") {
  const Service service;
  const auto score_of = [](pid_t process) {
    return read(fmt::format("/proc/{}/oom_score_adj", process));
  };

  for (const pid_t worker : idle_workers_of(service)) {
    CHECK(eventually([&] { return score_of(worker) == "1000\n"; }));
  }
  CHECK(score_of(service.pid()) == score_of(::getpid()));
  CHECK(score_of(fork_server_of(service)) == score_of(::getpid()));
}

}  // namespace
}  // namespace kiln::test
