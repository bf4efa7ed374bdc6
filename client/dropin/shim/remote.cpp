#include "client/dropin/shim/remote.hpp"

#include <unistd.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <csignal>
#include <thread>

#include "client/dropin/shim/lasting.hpp"
#include "client/dropin/shim/library_variables.hpp"
#include "core/json/objects.hpp"
#include "core/text.hpp"

namespace kiln::dropin {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr std::string_view json = "application/json";
constexpr milliseconds between_health_checks = 500ms;
constexpr milliseconds between_cancel_checks = 10ms;

milliseconds deadline_from_environment() {
  const auto given = parse_number<std::uint32_t>(variable("KILN_RUN_DEADLINE_MS"));
  return given ? milliseconds{*given} : 3s;
}

ClientSettings impatient_settings() {
  ClientSettings settings = with_environment({.reply_timeout = 10min});
  settings.retries = settings.retries.value_or(1);
  return settings;
}

/// Signals are the host's to handle, on threads that it knows.
template <class Work>
std::thread start_without_signals(Work work) {
  struct Blocked {
    Blocked() {
      sigset_t all;
      ::sigfillset(&all);
      ::pthread_sigmask(SIG_SETMASK, &all, &before);
    }
    ~Blocked() { ::pthread_sigmask(SIG_SETMASK, &before, nullptr); }
    sigset_t before{};
  } const blocked;
  return std::thread{std::move(work)};
}

/// Whether the next call would fail the same way, whatever it asks.
bool is_outage(const Error& error) {
  return fault_of(error.code) == Fault::service || error.code == ErrorCode::no_toolkit;
}

}  // namespace

Remote& Remote::get() {
  static constinit Lasting<Remote> remote;
  return remote.get([] { return std::make_unique<Remote>(); },
                    [](const Remote& made) { return made.process_ == ::getpid(); });
}

Remote::Remote()
    : process_{::getpid()},
      deadline_{deadline_from_environment()},
      tally_{variable(tally_variable)},
      session_{impatient_settings()} {}

Result<void> Remote::supervise(const RealLibrary& library, Call<void> attempt,
                               const Cancelled& cancelled) {
  for (const char* name : library_variables) {
    if (std::getenv(name)) return unhandled(concat(name, " is set, which no job would see"));
  }
  if (const std::scoped_lock lock{mutex_}; Clock::now() < paused_until_) return pause_reason_;

  std::packaged_task task{
      [this, &library, attempt = std::move(attempt)] { return with_toolkit(library, attempt); }};
  auto ending = task.get_future();
  std::thread thread = start_without_signals(std::move(task));
  Result<void> outcome;
  try {
    outcome = wait(ending, cancelled);
  } catch (const std::exception& fault) {
    outcome = Error{.message = fault.what()};
  }
  if (outcome) {
    thread.join();
    outcome = ending.get();
  } else {
    thread.detach();  // The job goes on, so its result is there for the next program.
  }

  const std::scoped_lock lock{mutex_};
  if (outcome) failures_ = 0;
  if (!outcome && is_outage(outcome.error()) && Clock::now() >= paused_until_) {
    paused_until_ = Clock::now() + back_off(deadline_, failures_++);
    pause_reason_ = outcome.error();
  }
  return outcome;
}

Result<void> Remote::with_toolkit(const RealLibrary& library, const Call<void>& attempt) {
  if (!chosen_toolkit().empty()) return attempt(session_, chosen_toolkit());

  if (library.build_id().empty()) {
    return unhandled(concat(quote(library.path()), " has no build id to know it by"));
  }
  const std::string toolkit = "build:" + library.build_id();
  auto outcome = attempt(session_, toolkit);
  if (outcome || outcome.error().code != ErrorCode::no_toolkit) return outcome;
  if (!session_.connection().is_private()) {
    return Error{ErrorCode::no_toolkit,
                 concat("the service lacks the build of ", quote(library.path()),
                        "; KILN_TOOLKIT can choose one that it has")};
  }
  const std::string body = boost::json::serialize(boost::json::object{{"path", library.path()}});
  const auto adopted = session_.connection().call({Method::post, "/v1/toolkits", body, json});
  return adopted ? attempt(session_, toolkit) : adopted.error();
}

// No fixed limit would do: a sound compile can take a minute, and a dead service should cost
// seconds. So the deadline runs from the last sign of health.
Result<void> Remote::wait(const std::future<Result<void>>& ending, const Cancelled& cancelled) {
  const auto has_ended = [&](Clock::duration pause) {
    return ending.wait_for(pause) == std::future_status::ready;
  };
  Clock::time_point healthy = Clock::now();
  Clock::time_point checked = healthy;
  const milliseconds between_checks = std::min(between_health_checks, deadline_);
  while (!has_ended(cancelled ? between_cancel_checks : between_checks)) {
    if (cancelled && cancelled()) return unhandled("the program cancelled the call");
    if (Clock::now() - checked < between_checks) continue;
    auto health = check_health();
    checked = Clock::now();
    if (health) healthy = checked;
    if (!health && checked - healthy >= deadline_ && !has_ended(0s)) return health;
  }
  return {};
}

Result<void> Remote::check_health() {
  ClientSettings settings = session_.settings();
  settings.server = session_.connection().address();
  settings.connect_timeout = settings.reply_timeout = std::min<milliseconds>(deadline_, 1s);
  const auto reply =
      Connection{settings}.call({.target = "/v1/stats", .media_type = json, .insist = false});
  if (!reply) return reply.error();

  std::error_code malformed;
  const boost::json::value stats = boost::json::parse(*reply, malformed);
  const auto* queued = stats.find_pointer("/queued", malformed);
  if (queued && *queued == 0) return {};
  return Error{ErrorCode::busy, concat("the service at ", settings.server, " is busy")};
}

void Remote::count(const protocol::Answer& answer, Clock::duration waited) const {
  const auto saved =
      milliseconds{answer.job_milliseconds} - std::chrono::duration_cast<milliseconds>(waited);
  answer.cached ? add_to_tally(tally_, Ending::hit, saved) : count(Ending::compiled);
}

void Remote::fall_back(const Error& reason) {
  count(Ending::fallback);
  const std::uint64_t bit = std::uint64_t{1} << (static_cast<unsigned>(reason.code) % 64);
  if ((told_.fetch_or(bit) & bit) != 0) return;
  tell(concat("using the program's own ", RealLibrary::title(), ": ", reason.message));
}

}  // namespace kiln::dropin
