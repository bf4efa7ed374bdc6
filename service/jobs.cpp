#include "service/jobs.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "service/lookup.hpp"

namespace kiln {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using std::chrono::duration_cast;

/// Two tasks with one key run the same job if their callers found the same files.
FlightKey flight_key(const Task& task) {
  KeyBuilder key;
  key.add("tenant", task.tenant.name).add("key", task.key);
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
}

asio::awaitable<Landing> Jobs::run(Task task) {
  const FlightKey key = flight_key(task);
  if (auto death = recent_deaths_.find(key)) co_return Landing{*std::move(death)};
  const auto launch = [&](const Flights::Handle& flight) { enqueue({key, flight, task}); };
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
  // An equal flight may have landed between the caller's lookup and the start of this one.
  if (auto done = already_done(store_, task)) return without_job(*std::move(done));
  if (!fleet_) return fly(trip);

  const auto lease = fleet_->tier().try_lease(task.tenant, {trip.key.bytes});
  // A job that never ends would otherwise time out on one node after the other.
  if (!lease && trip.waited_for_others < job_timeout_) return std::nullopt;
  if (auto done = fleet_->already_done(task)) return without_job(*std::move(done));
  Landing landing = fly(trip);
  if (landing.output) fleet_->tier().publish(task.tenant, task.key, **landing.output);
  return landing;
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
  const auto headers = [&store = store_, tenant = task.tenant](const BlobDigest& digest) {
    return store.blob(tenant, digest);
  };
  auto output = toolkits_.run(task.tenant, task.toolkit, *std::move(job), headers,
                              [&] { return is_wanted(trip); });
  const auto ran = Clock::now() - started;

  const std::optional<Error> error = output ? output->outcome.error : output.error();
  activity_.job_finished(
      {.kind = task.kind,
       .tenant = task.tenant,
       .label = task.label,
       .queued = duration_cast<std::chrono::microseconds>(started - trip.submitted),
       .ran = duration_cast<std::chrono::microseconds>(ran),
       .error = error ? std::optional{error->code} : std::nullopt,
       .log = error ? to_string(*error) : output->outcome.log});
  if (!output) return {output.error(), true};

  output->outcome.milliseconds =
      static_cast<std::uint32_t>(duration_cast<std::chrono::milliseconds>(ran).count());
  return {std::make_shared<const JobOutput>(store_.put(task.tenant, task.key, *std::move(output))),
          true};
}

}  // namespace kiln
