#include "service/jobs.hpp"

#include "service/lookup.hpp"

namespace kiln {
namespace {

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

}  // namespace

Jobs::Jobs(const WorkerSettings& settings, Toolkits& toolkits, Store& store, Activity& activity)
    : toolkits_{toolkits},
      store_{store},
      activity_{activity},
      queue_{settings.count, settings.queue_length} {}

Jobs::~Jobs() {
  is_closing_ = true;
}

boost::asio::awaitable<Landing> Jobs::run(Task task) {
  const FlightKey key = flight_key(task);
  if (auto death = recent_deaths_.find(key)) co_return Landing{*std::move(death)};

  const auto launch = [&](const Flights::Handle& flight) {
    const auto job = [this, key, flight, task, submitted = Clock::now()] {
      Landing landing;
      try {
        landing = fly(task, flight, submitted);
      } catch (const std::exception& error) {
        landing.output = Error{.message = error.what()};
      }
      if (landing.ran_job && !landing.output &&
          fault_of(landing.output.error().code) == Fault::input) {
        recent_deaths_.put(key, landing.output.error());
      }
      flights_.land(flight, std::move(landing));
    };
    if (!queue_.submit(task.tenant, job)) {
      flights_.land(flight, {Error{ErrorCode::busy, "the queue is full (kilnd --queue)"}});
    }
  };
  co_return co_await flights_.join(key, launch);
}

Landing Jobs::fly(const Task& task, const Flights::Handle& flight, Clock::time_point submitted) {
  const auto is_wanted = [&] { return !is_closing_ && flights_.is_wanted(flight); };
  if (!is_wanted()) return {Error{ErrorCode::busy, "the job was given up"}};
  // An equal flight may have landed between the caller's lookup and the start of this one.
  if (auto done = already_done(store_, task)) {
    return {std::make_shared<const JobOutput>(*std::move(done))};
  }

  const auto started = Clock::now();
  auto job = task.make_job();
  if (!job) return {job.error()};
  auto output = toolkits_.run(task.tenant, task.toolkit, *std::move(job), is_wanted);
  const auto ran = Clock::now() - started;

  const std::optional<Error> error = output ? output->outcome.error : output.error();
  activity_.job_finished({.kind = task.kind,
                          .tenant = task.tenant,
                          .label = task.label,
                          .queued = duration_cast<std::chrono::microseconds>(started - submitted),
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
