#include <fcntl.h>
#include <sys/file.h>

#include <catch2/generators/catch_generators.hpp>

#include "tests/client/session/waits.hpp"
#include "tests/support/private_home.hpp"

namespace kiln::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("Every call of a client obeys its options, and no other client's does", "[calls]") {
  const Service service;
  const Client plain{service.settings()};
  const Artifact code = plain.compile(tiny()).value();
  const Cancellation cancellation;
  const Cancellation copy = cancellation;  // NOLINT(performance-unnecessary-copy-initialization)
  copy.cancel();
  const auto [options, expected] = GENERATE_COPY(table<CallOptions, ErrorCode>({
      {{.cancellation = cancellation}, ErrorCode::cancelled},
      {{.timeout = std::chrono::milliseconds::min()}, ErrorCode::timed_out},
      {{.deadline = std::chrono::steady_clock::now()}, ErrorCode::timed_out},
  }));
  // Options add up, so laxer ones change nothing.
  const Client client = plain.with(options).with(
      {.timeout = 1h, .deadline = Deadline::max(), .cancellation = Cancellation{}});
  CompileRequest fatbin = tiny();
  fatbin.emit = Kind::fatbin;

  for (const Error& error :
       {error_of(client.compile(tiny())), error_of(client.compile(fatbin)),
        error_of(client.link({.inputs = {code}})), error_of(client.build({tiny()}, {})),
        error_of(client.compile_all({tiny(), tiny(1)}).at(1)),
        error_of(client.compile_async(tiny()).get()),
        error_of(client.link_async({.inputs = {code}}).get()), error_of(client.explain(tiny())),
        error_of(client.inspect(code.handle)), error_of(client.bytes(code.handle)),
        error_of(client.load(code.handle))}) {
    CHECK(error.code == expected);
  }
  CHECK(plain.with({.timeout = std::chrono::milliseconds::max()}).compile(tiny()).value().cached);
  CHECK(service.stat("hits") == 0);  // That came from the memo, which the clients share.
}

TEST_CASE("The service drops the job of a cancelled call", "[calls]") {
  const Service service{{"--listen", "127.0.0.1:0"}};
  const Cancellation cancellation;
  auto call =
      Client{service.settings()}.with({.cancellation = cancellation}).compile_async(endless());
  REQUIRE(eventually([&] { return service.stat("running") == 1; }));

  cancellation.cancel();

  CHECK(error_of(result_of(call)).code == ErrorCode::cancelled);
  CHECK(eventually([&] { return service.stat("running") == 0; }, 60s));
}

TEST_CASE("A timeout ends the steps of a build", "[calls]") {
  const Service service;
  const auto built = Client{service.settings()}
                         .with({.timeout = 100ms})
                         .build({endless(), tiny()},
                                {.options = {"-arch=sm_90", "-arch=sm_100"}, .emit = Kind::fatbin});

  CHECK(error_of(built).code == ErrorCode::timed_out);
}

TEST_CASE_METHOD(Gate, "A call that is given up does not fail the calls that wait for it",
                 "[calls]") {
  const bool has_set = GENERATE(false, true);
  ClientSettings settings = relay.settings();
  if (has_set) settings.set = "model";
  const Client client{settings};
  const Cancellation cancellation;
  auto first = client.with({.cancellation = cancellation}).compile_async(tiny());
  REQUIRE(is_reached());
  auto equal = client.compile_async(tiny());
  check_times_out(client, tiny(), "another thread's equal request");
  if (has_set) check_times_out(client, tiny(1), "waiting for the");

  cancellation.cancel();
  CHECK(error_of(result_of(first)).code == ErrorCode::cancelled);
  is_open = true;

  CHECK(result_of(equal).value().kernels.size() == 1);
  CHECK(prefetches == (has_set ? 2 : 0));
}

TEST_CASE("A working set that outlasts a timeout does not fail every call", "[calls]") {
  const Service service;
  std::atomic<int> prefetches = 0;
  const Relay relay{service, [&](const HttpRequest& request, const Relay::Forward& forward) {
                      if (!request.target.ends_with("/results")) {
                        return std::vector{to_string(forward(request))};
                      }
                      ++prefetches;
                      return std::vector<std::string>{};  // No reply comes.
                    }};
  ClientSettings settings = relay.settings();
  settings.set = "model";
  const Client client{settings};
  REQUIRE(eventually(
      [&] { return !client.with({.timeout = 50ms}).compile(tiny()) && prefetches > 0; }));

  CHECK(client.with({.timeout = patience}).compile(tiny()).has_value());
  CHECK(prefetches == 1);
}

TEST_CASE("A timeout ends a wait to connect or to try again, and causes no fallback", "[calls]") {
  const PrivateHome home;
  Service service{{"--listen", "127.0.0.1:0"}};
  ClientSettings settings{.server = service.address(),
                          .home = home.path(),
                          .connect_timeout = 1h,
                          .fallback = "local",
                          .retries = 1000};
  SECTION("in the TLS handshake") {
    service.process().signal(SIGSTOP);
    settings.server.insert(4, "s");
    check_times_out(Client{settings}, tiny(), "the service's reply");
  }
  SECTION("between tries") {
    service.stop();
    const Client client{settings};
    check_times_out(client, tiny(), "Connection refused");
    service.restart();
    CHECK(client.compile(tiny()).has_value());
    CHECK(service.stat("compiles") == 1);
  }
  CHECK(home.pid() == 0);
}

TEST_CASE("The private service starts although the call that wanted it is given up", "[calls]") {
  const PrivateHome home;
  ::setenv("KILND_TOOLKIT", toolkit_directory().c_str(), 1);
  const Client client{home.settings()};
  const Descriptor lock{
      ::open((home.socket() + ".start").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
  REQUIRE(::flock(lock.get(), LOCK_EX) == 0);
  check_times_out(client, tiny(), "the private service to start");
  REQUIRE(::flock(lock.get(), LOCK_UN) == 0);

  // Now the call starts kilnd itself, which takes far longer than this.
  for (auto timeout = 1ms; home.pid() == 0 && timeout < patience; timeout *= 2) {
    CHECK(error_of(client.with({.timeout = timeout}).compile(endless())).code ==
          ErrorCode::timed_out);
  }
  const pid_t started = home.pid();

  CHECK(client.compile(tiny()).has_value());
  CHECK(home.pid() == started);
  ::unsetenv("KILND_TOOLKIT");
}

TEST_CASE("A slow job has timed out, and a frozen service is unreachable", "[calls]") {
  Service service;
  ClientSettings settings = service.settings();
  settings.reply_timeout = 100ms;
  const Client client{settings};

  const Error slow = error_of(client.compile(endless()));
  service.process().signal(SIGSTOP);
  const Error frozen = error_of(client.compile(endless()));

  CHECK(slow.code == ErrorCode::timed_out);
  CHECK_THAT(slow.message, ContainsSubstring("raise reply_timeout"));
  CHECK(frozen.code == ErrorCode::unreachable);
  CHECK_THAT(frozen.message, ContainsSubstring("restart kilnd"));
}

}  // namespace
}  // namespace kiln::test
