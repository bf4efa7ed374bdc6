#include "service/schedule/single_flight.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>
#include <catch2/catch_test_macros.hpp>

namespace kiln::test {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using Waiter = SingleFlight::Waiter;

const JobKey key{sha256("one")};
const JobKey other_key{sha256("other")};

JobResult result_with_log(std::string log) {
  return {std::make_shared<const JobOutput>(JobOutput{{.log = std::move(log)}}), true};
}

JobResult wait(asio::io_context& io, Waiter& waiter) {
  auto result = asio::co_spawn(io, waiter.result(), asio::use_future);
  io.restart();
  io.poll();
  REQUIRE(result.wait_for(0s) == std::future_status::ready);
  return result.get();
}

TEST_CASE("A task joins a job whose files agree with its own wherever both have them",
          "[single-flight]") {
  const auto with = [](const std::map<std::string, std::string>& texts) {
    FileTable table;
    for (const auto& [path, text] : texts)
      table.files[path] = {FileState::Status::found, digest_of(text)};
    return Likeness{JobKey{sha256("family")}, std::make_shared<const FileTable>(std::move(table))};
  };
  asio::io_context io;
  SingleFlight flight{1h};
  const Waiter walked{flight, key, io.get_executor(),
                      with({{"/read.h", "a"}, {"/skipped.h", "b"}})};
  const Waiter cut_down{flight, other_key, io.get_executor(), with({{"/read.h", "a"}})};
  const JobKey guess{sha256("guess")};

  CHECK(cut_down.job() == walked.job());
  CHECK_FALSE(cut_down.has_own_key());
  CHECK(Waiter{flight, other_key, io.get_executor(), with({{"/read.h", "edited"}})}.is_first());
  CHECK_FALSE(flight.start(guess, with({{"/read.h", "a"}})));
  flight.finish(walked.job(), {});
  CHECK(flight.start(guess, with({{"/read.h", "a"}})));
}

TEST_CASE("Equal tasks share one job, and only the first counts as having run it",
          "[single-flight]") {
  asio::io_context io;
  SingleFlight flight{1h};
  Waiter first{flight, key, io.get_executor()};
  Waiter second{flight, key, io.get_executor()};
  Waiter unrelated{flight, other_key, io.get_executor()};
  CHECK(first.is_first());
  CHECK_FALSE(second.is_first());
  CHECK(unrelated.is_first());

  flight.finish(first.job(), result_with_log("one"));
  flight.finish(unrelated.job(), result_with_log("other"));

  const JobResult own = wait(io, first);
  const JobResult shared = wait(io, second);
  CHECK(own.ran_job);
  CHECK_FALSE(shared.ran_job);
  CHECK(own.output.value() == shared.output.value());
  CHECK(shared.output.value()->outcome.log == "one");
  CHECK(wait(io, unrelated).output.value()->outcome.log == "other");
}

TEST_CASE("A task that comes after a job has finished starts a new one", "[single-flight]") {
  asio::io_context io;
  SingleFlight flight{1h};
  const Waiter early{flight, key, io.get_executor()};
  flight.finish(early.job(), {Error{ErrorCode::compiler_crash, "crashed"}});

  CHECK(Waiter{flight, key, io.get_executor()}.is_first());
}

TEST_CASE("A caller that comes back within the grace period rejoins its job", "[single-flight]") {
  asio::io_context io;
  SingleFlight flight{1h};
  const auto job = Waiter{flight, key, io.get_executor()}.job();
  CHECK(flight.is_wanted(job));

  const Waiter retry{flight, key, io.get_executor()};
  CHECK_FALSE(retry.is_first());
  CHECK(retry.job() == job);
}

TEST_CASE("A job that was given up cannot be joined, or end its successor", "[single-flight]") {
  asio::io_context io;
  SingleFlight flight{0s};
  SingleFlight::PendingJobPtr abandoned;
  {
    const Waiter waiter{flight, key, io.get_executor()};
    abandoned = waiter.job();
    CHECK(flight.is_wanted(abandoned));
  }
  CHECK_FALSE(flight.is_wanted(abandoned));

  const Waiter successor{flight, key, io.get_executor()};
  CHECK(successor.is_first());
  flight.finish(abandoned, {Error{ErrorCode::busy, "given up"}});
  CHECK(Waiter{flight, key, io.get_executor()}.job() == successor.job());
}

TEST_CASE("A cancelled waiter leaves the job to the others", "[single-flight]") {
  asio::io_context io;
  SingleFlight flight{0s};
  Waiter leaving{flight, key, io.get_executor()};
  Waiter staying{flight, key, io.get_executor()};
  asio::cancellation_signal cancel;
  auto cancelled = asio::co_spawn(io, leaving.result(),
                                  asio::bind_cancellation_slot(cancel.slot(), asio::use_future));
  io.poll();
  cancel.emit(asio::cancellation_type::terminal);
  io.poll();
  CHECK_THROWS_AS(cancelled.get(), boost::system::system_error);

  flight.finish(staying.job(), result_with_log("one"));
  CHECK(wait(io, staying).output.value()->outcome.log == "one");
}

}  // namespace
}  // namespace kiln::test
