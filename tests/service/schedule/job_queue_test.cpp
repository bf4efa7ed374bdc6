#include "service/schedule/job_queue.hpp"

#include <catch2/catch_test_macros.hpp>
#include <future>
#include <latch>

namespace kiln::test {
namespace {

const Tenant greedy{"greedy"};
const Tenant modest{"modest"};

/// A job that holds a slot from its construction until `release`.
class BlockingJob {
 public:
  BlockingJob(JobQueue& queue, const Tenant& tenant) {
    const auto started = std::make_shared<std::latch>(1);
    REQUIRE(queue.submit(tenant, [started, released = release_.get_future().share()] {
      started->count_down();
      released.wait();
    }));
    started->wait();
  }

  void release() { release_.set_value(); }

 private:
  std::promise<void> release_;  // Its destructor also ends the wait.
};

TEST_CASE("The queue runs no more jobs at once than it has slots", "[queue]") {
  JobQueue queue{2, 8};
  BlockingJob first{queue, greedy};
  CHECK(queue.has_free_slot());
  const BlockingJob second{queue, greedy};
  CHECK_FALSE(queue.has_free_slot());

  const auto third_ran = std::make_shared<std::latch>(1);
  REQUIRE(queue.submit(greedy, [third_ran] { third_ran->count_down(); }));
  CHECK(queue.load().running == 2);
  CHECK(queue.load().queued == 1);

  first.release();
  third_ran->wait();
  CHECK(queue.load().queued == 0);
}

TEST_CASE("A job for idle times waits for the tenants' jobs, and learns when it is in their way",
          "[queue]") {
  std::vector<std::string> order;
  std::latch idle_job_runs{1};
  std::latch done{1};
  JobQueue queue{1, 1};
  BlockingJob first{queue, greedy};
  queue.submit_when_idle([&] {
    order.emplace_back(queue.is_crowded() ? "crowded" : "idle");
    idle_job_runs.count_down();
    while (!queue.is_crowded()) std::this_thread::yield();
  });
  REQUIRE(queue.submit(greedy, [&] { order.emplace_back("second"); }));
  CHECK(queue.load().queued == 1);

  first.release();
  idle_job_runs.wait();
  REQUIRE(queue.submit(modest, [&] { done.count_down(); }));
  done.wait();
  CHECK(order == std::vector<std::string>{"second", "idle"});
}

TEST_CASE("A tenant whose queue is full does not keep another out", "[queue]") {
  JobQueue queue{1, 2};
  const BlockingJob running{queue, greedy};
  CHECK(queue.submit(greedy, [] {}));
  CHECK(queue.submit(greedy, [] {}));
  CHECK_FALSE(queue.submit(greedy, [] {}));
  CHECK(queue.submit(modest, [] {}));
}

TEST_CASE("Tenants take turns, and each tenant's jobs keep their order", "[queue]") {
  std::string order;
  std::latch all_ran{5};
  JobQueue queue{1, 8};
  BlockingJob running{queue, greedy};
  const auto submit = [&](const Tenant& tenant, char name) {
    REQUIRE(queue.submit(tenant, [&, name] { order += name, all_ran.count_down(); }));
  };
  for (const char name : {'a', 'b', 'c'}) submit(greedy, name);
  for (const char name : {'1', '2'}) submit(modest, name);

  running.release();
  all_ran.wait();
  CHECK(order == "1a2bc");
}

TEST_CASE("A free slot goes to the tenant with the fewest jobs running", "[queue]") {
  std::string order;
  std::latch all_ran{3};
  JobQueue queue{2, 8};
  const BlockingJob long_job{queue, greedy};
  BlockingJob short_job{queue, modest};
  REQUIRE(queue.submit(greedy, [&] { order += 'a', all_ran.count_down(); }));
  REQUIRE(queue.submit(modest, [&] { order += '1', all_ran.count_down(); }));
  REQUIRE(queue.submit(modest, [&] { order += '2', all_ran.count_down(); }));

  short_job.release();
  all_ran.wait();
  CHECK(order == "12a");
}

}  // namespace
}  // namespace kiln::test
