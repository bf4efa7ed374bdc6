#include <sys/wait.h>

#include "client/session/thread_pool.hpp"
#include "tests/client/session/waits.hpp"
#include "tests/support/valkey.hpp"

namespace kiln::test {
namespace {

using namespace std::chrono_literals;

std::size_t threads_of_process() {
  return std::ranges::distance(std::filesystem::directory_iterator{"/proc/self/task"});
}

/// Forks a child that runs `body`, and then exits as a program does.
pid_t start_child(const std::function<bool()>& body) {
  std::fflush(nullptr);
  const pid_t child = ::fork();
  if (child != 0) return child;
  ::alarm(patience.count());
  const int status = body() ? 0 : 1;
  if (std::getenv("KILN_TEST_SANITIZER")) ::_exit(status);  // Its leak check misses threads.
  std::exit(status);
}

int status_of(pid_t child) {
  int status = -1;
  ::waitpid(child, &status, 0);
  return status;
}

TEST_CASE_METHOD(Gate, "A call goes on without its future and its client", "[async]") {
  std::ignore = Client{relay.settings()}.compile_async(tiny());
  REQUIRE(is_reached());
  CHECK(service.stat("compiles") == 0);

  is_open = true;

  CHECK(eventually([&] { return service.stat("compiles") == 1; }));
}

TEST_CASE("A full pool starts no more threads, and holds up no limit and no batch", "[async]") {
  Service frozen;
  frozen.process().signal(SIGSTOP);
  const Service service;
  const Client client{service.settings()};
  const std::size_t threads_before = threads_of_process();
  const Cancellation everything;
  const Client stuck = Client{frozen.settings()}.with({.cancellation = everything});
  std::vector<std::future<Result<Artifact>>> calls;
  while (calls.size() < 3 * ThreadPool::most_threads) calls.push_back(stuck.compile_async(tiny()));
  CHECK(threads_of_process() <= threads_before + ThreadPool::most_threads + 1);

  const Cancellation cancellation;
  auto patient = client.compile_async(tiny());
  auto cancelled = client.with({.cancellation = cancellation}).compile_async(tiny());
  auto late = client.with({.timeout = 20ms}).compile_async(tiny());
  cancellation.cancel();
  CHECK(error_of(result_of(cancelled)).code == ErrorCode::cancelled);
  CHECK_THAT(error_of(result_of(late)).message, ContainsSubstring("its turn to start"));
  for (const auto& result : client.compile_all({tiny(1), tiny(2)})) CHECK(result.has_value());
  CHECK(patient.wait_for(0s) == std::future_status::timeout);

  everything.cancel();
  for (auto& call : calls) CHECK(error_of(result_of(call)).code == ErrorCode::cancelled);
  CHECK(result_of(patient).has_value());
}

TEST_CASE_METHOD(Gate, "More fatbins than the pool has threads are all made", "[async]") {
  const Client client{relay.settings()};
  CompileRequest request = tiny();
  request.options = {"-arch=sm_80", "-arch=sm_90"};
  request.emit = Kind::fatbin;
  std::vector<std::future<Result<Artifact>>> calls;
  while (calls.size() < 2 * ThreadPool::most_threads)
    calls.push_back(client.compile_async(request));

  is_open = true;

  for (auto& call : calls) CHECK(result_of(call).value().arch == "sm_80,sm_90");
}

TEST_CASE("An exception in a batch reaches its caller after the rest has run", "[async]") {
  std::atomic<int> done = 0;
  const auto work = [&](std::size_t at) {
    if (at == 3) throw std::length_error{"too long"};
    ++done;
  };

  CHECK_THROWS_AS(ThreadPool::of_process().for_each(100, work), std::length_error);
  CHECK(done == 99);
}

TEST_CASE_METHOD(Gate, "A child can repeat a call that was under way at the fork", "[async]") {
  const Client client{relay.settings()};
  auto call = client.compile_async(tiny());
  REQUIRE(is_reached());

  const pid_t child = start_child([&] {
    return client.compile(tiny()).has_value() && client.compile_async(tiny(1)).get().has_value();
  });
  is_open = true;

  CHECK(status_of(child) == 0);
  CHECK(result_of(call).has_value());
}

TEST_CASE("A program exits while its calls are under way", "[async]") {
  const TempDir directory;
  const std::string certificate = make_certificate(directory / "certificate");
  const Service service{
      {"--listen", "127.0.0.1:0", "--tls-cert", certificate, "--tls-key", certificate + ".key"}};
  ClientSettings settings = service.settings();
  settings.server = "https://localhost" + service.address().substr(service.address().rfind(':'));
  settings.ca_file = certificate;

  const pid_t child = start_child([&] {
    if (!Client{settings}.compile(tiny())) return false;
    std::ignore = Client{settings}.compile_async(endless());
    for (int i = 0; i < 100; ++i) std::ignore = Client{settings}.compile_async(tiny());
    return true;
  });

  CHECK(status_of(child) == 0);
}

}  // namespace
}  // namespace kiln::test
