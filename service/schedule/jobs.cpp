#include "service/schedule/jobs.hpp"

#include <spdlog/spdlog.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "service/resolve/lookup.hpp"

namespace kiln {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using std::chrono::duration_cast;

/// Two tasks with one key run the same job if their callers found the same files, and nothing was
/// retired in between.
FlightKey flight_key(const Task& task, std::uint64_t epoch) {
  KeyBuilder key;
  key.add("tenant", task.tenant.name).add("key", task.key).add("epoch", std::to_string(epoch));
  if (task.recache) key.add("recache", "");
  if (!task.files) return key.finish<FlightKey>();
  for (const auto& [path, file] : task.files->files) {
    if (file.digest) key.add(path, *file.digest).add("identity", std::to_string(file.identity));
  }
  return key.finish<FlightKey>();
}

Landing without_job(JobOutput output) {
  return {std::make_shared<const JobOutput>(std::move(output))};
}

}  // namespace

Jobs::Jobs(const WorkerSettings& settings, Toolkits& toolkits, Store& store, Fleet* fleet,
           Activity& activity)
    : job_timeout_{settings.job_timeout},
      toolkits_{toolkits},
      store_{store},
      fleet_{fleet},
      activity_{activity},
      queue_{settings.count, settings.queue_length} {}

Jobs::~Jobs() {
  is_closing_ = true;
  waiting_room_.stop();
  waiting_room_.join();
  queue_.close();
}

asio::awaitable<Landing> Jobs::run(Task task) {
  const std::uint64_t epoch = store_.retirements().epoch(task.tenant);
  const FlightKey key = flight_key(task, epoch);
  if (auto death = recent_deaths_.find(key)) co_return Landing{*std::move(death)};
  const auto launch = [&](const Flights::Handle& flight) { enqueue({key, flight, task, epoch}); };
  co_return co_await flights_.join(key, launch);
}

void Jobs::enqueue(const Trip& trip) {
  const auto job = [this, trip] {
    std::optional<Landing> landing;
    try {
      landing = attempt(trip);
    } catch (const std::exception& error) {
      landing = {Error{.message = error.what()}};
    }
    if (!landing) {
      // After an exception the flight is still open, and the next attempt ends it.
      asio::co_spawn(waiting_room_, wait_for_other_node(trip), [this, trip](const auto& failure) {
        if (failure) enqueue(trip);
      });
      return;
    }
    if (landing->ran_job && !landing->output &&
        fault_of(landing->output.error().code) == Fault::input) {
      recent_deaths_.put(trip.key, landing->output.error());
    }
    flights_.land(trip.flight, *std::move(landing));
  };
  if (!queue_.submit(trip.task.tenant, job)) {
    flights_.land(trip.flight, {Error{ErrorCode::busy, "the queue is full (kilnd --queue)"}});
  }
}

std::optional<Landing> Jobs::attempt(const Trip& trip) {
  const Task& task = trip.task;
  if (!is_wanted(trip)) return Landing{Error{ErrorCode::busy, "the job was given up"}};
  if (task.recache) return fly(trip);
  // An equal flight may have landed between the caller's lookup and the start of this one.
  if (auto done = already_done(store_, task)) return without_job(*std::move(done));
  if (!fleet_) return fly(trip);

  const auto lease = fleet_->tier().try_lease(task.tenant, {trip.key.bytes});
  // A job that never ends would otherwise time out on one node after the other.
  if (!lease && trip.waited_for_others < job_timeout_) return std::nullopt;
  if (auto done = fleet_->already_done(task)) return without_job(*std::move(done));
  return fly(trip);
}

asio::awaitable<void> Jobs::wait_for_other_node(Trip trip) {
  asio::steady_timer pause{waiting_room_};
  do {
    const auto before = Clock::now();
    pause.expires_after(std::clamp<Clock::duration>(trip.waited_for_others / 16, 2ms, 200ms));
    co_await pause.async_wait(asio::use_awaitable);
    trip.waited_for_others += Clock::now() - before;
  } while (is_wanted(trip) && trip.waited_for_others < job_timeout_ &&
           fleet_->tier().is_leased(trip.task.tenant, {trip.key.bytes}));

  if (auto done = fleet_->already_done(trip.task)) {
    flights_.land(trip.flight, without_job(*std::move(done)));
  } else {
    enqueue(trip);
  }
}

Landing Jobs::fly(const Trip& trip) {
  const Task& task = trip.task;
  const auto started = Clock::now();
  auto job = task.make_job();
  if (!job) return {job.error()};
  const auto headers = [blobs = task.blobs](const BlobDigest& digest) {
    return blobs->get(digest);
  };
  using enum Toolkits::Shortcuts;
  auto finished = toolkits_.run(
      task.tenant, task.toolkit, *job, headers, [&] { return is_wanted(trip); },
      task.recache ? forbidden : allowed);
  const auto ran = Clock::now() - started;

  const std::optional<Error> error = finished ? finished->output.outcome.error : finished.error();
  activity_.job_finished(
      {.kind = task.kind,
       .tenant = task.tenant,
       .label = task.label,
       .queued = duration_cast<std::chrono::microseconds>(started - trip.submitted),
       .ran = duration_cast<std::chrono::microseconds>(ran),
       .error = error ? std::optional{error->code} : std::nullopt,
       .log = error ? to_string(*error) : finished->output.outcome.log});
  if (!finished) return {finished.error(), true};

  Outcome& outcome = finished->output.outcome;
  outcome.milliseconds =
      static_cast<std::uint32_t>(duration_cast<std::chrono::milliseconds>(ran).count());
  outcome.epoch = task.recache ? make_way_for(outcome, trip) : trip.epoch;
  std::optional<Auditor::Audit> audit;
  if (outcome.prefix) audit = {task, *std::move(job), headers, outcome, finished->is_first_use};

  const auto stored = std::make_shared<const JobOutput>(
      store_.put(task.tenant, task.key, std::move(finished->output)));
  if (fleet_) fleet_->tier().publish(task.tenant, task.key, *stored);
  auditor_.job_finished(ran, std::move(audit));
  return {stored, true};
}

std::uint64_t Jobs::make_way_for(const Outcome& fresh, const Trip& trip) {
  const Task& task = trip.task;
  std::vector<Outcome> earlier = store_.outcomes(task.tenant, task.key);
  if (fleet_) {
    std::ranges::move(fleet_->tier().outcomes(task.tenant, task.key), std::back_inserter(earlier));
  }
  const auto is_contradicted = [&](const Outcome& outcome) {
    return is_what_a_job_would_read(outcome.reads, task.files.get()) && differ(outcome, fresh);
  };
  std::erase_if(earlier, std::not_fn(is_contradicted));
  if (earlier.empty()) return trip.epoch;
  for (const Outcome& wrong : earlier) {  // The fresh compile was as good as an audit.
    if (wrong.prefix) store_.retirements().retire(task.tenant, *wrong.prefix);
  }
  spdlog::warn("the stored result for {} differs from a fresh one, which replaces it",
               quote(task.label));
  return store_.retirements().retire(task.tenant, task.key);
}

}  // namespace kiln
