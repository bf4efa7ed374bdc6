#include "client/dropin/shim/remote.hpp"

#include <unistd.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "client/dropin/common/builds.hpp"
#include "client/dropin/shim/library_variables.hpp"
#include "core/base/codec.hpp"
#include "core/base/never_destroyed.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/json/objects.hpp"
#include "core/toolkit/toolkit_name.hpp"

namespace kiln::dropin {
namespace {

using namespace std::chrono_literals;
using protocol::ToolkitInfo;
using std::chrono::milliseconds;

constexpr std::string_view json = "application/json";
constexpr milliseconds between_health_checks = 500ms;
constexpr milliseconds between_cancel_checks = 10ms;

milliseconds deadline_from_environment() {
  const auto given = parse_number<std::uint32_t>(environment_variable("KILN_RUN_DEADLINE_MS"));
  return given ? milliseconds{*given} : 3s;
}

ClientSettings dropin_settings() {
  ClientSettings settings = with_environment({.reply_timeout = 10min});
  settings.retries = settings.retries.value_or(1);
  return settings;
}

Result<std::vector<ToolkitInfo>> toolkits_of(Session& session) {
  const auto body = KILN_TRY(session.connection().call({.target = "/v1/toolkits"}));
  auto toolkits = decode<std::vector<ToolkitInfo>>(body);
  if (!toolkits) return Error{ErrorCode::unreachable, "the service's list of toolkits is damaged"};
  return *std::move(toolkits);
}

Result<ToolkitInfo> toolkit_named(Session& session, const std::string& name,
                                  const LibraryKind& kind) {
  auto toolkits = KILN_TRY(toolkits_of(session));
  for (ToolkitInfo& toolkit : toolkits) {
    const protocol::LibraryInfo& library = toolkit.*kind.part;
    if (library.version && matches_name(toolkit, library, name)) return std::move(toolkit);
  }
  return Error{ErrorCode::no_toolkit,
               fmt::format("the service has no toolkit named {}; set KILN_TOOLKIT to one that "
                           "`kiln doctor` lists, or unset it",
                           quote(name))};
}

}  // namespace

Remote& Remote::get() {
  static constinit NeverDestroyed<Remote> remote;
  return remote.get([] { return std::make_unique<Remote>(); },
                    [](const Remote& made) { return made.process_ == ::getpid(); });
}

Remote::Remote()
    : process_{::getpid()},
      deadline_{deadline_from_environment()},
      event_log_{environment_variable(event_log_variable)},
      session_{dropin_settings()} {}

Result<void> Remote::supervise(const RealLibrary& library, Call<void> attempt,
                               const Cancelled& cancelled) {
  for (const char* name : library_variables) {
    if (std::getenv(name)) return unhandled(fmt::format("{} is set, which no job would see", name));
  }
  {
    const std::scoped_lock lock{mutex_};
    for (const Pause* pause : {&outage_, &missing_builds_[&library]}) {
      if (Clock::now() < pause->until) return pause->reason;
    }
  }

  // The call may outlast a `dlclose` of the library, so the version is read first.
  auto outcome = run_watched(
      BackgroundCall{[this, &library, version = library.version(), attempt = std::move(attempt)] {
        return with_toolkit(library, version, attempt);
      }},
      cancelled);

  const std::scoped_lock lock{mutex_};
  if (outcome) {
    outage_.failures = missing_builds_[&library].failures = 0;
    return outcome;
  }
  // After a missing build or a fault of the service, any next call would fail the same way.
  const bool is_missing = outcome.error().code == ErrorCode::no_toolkit;
  Pause& pause = is_missing ? missing_builds_[&library] : outage_;
  if ((is_missing || fault_of(outcome.error().code) == Fault::service) &&
      Clock::now() >= pause.until) {
    pause.until = Clock::now() + back_off(deadline_, pause.failures++);
    pause.reason = outcome.error();
  }
  return outcome;
}

Result<void> Remote::run_watched(BackgroundCall call, const Cancelled& cancelled) {
  auto ending = call.get_future();
  const auto shared = std::make_shared<BackgroundCall>(std::move(call));
  std::thread thread = loader_.start_unless_locked(
      [shared] { (*shared)(); },
      [&](milliseconds pause) { return ending.wait_for(pause) == std::future_status::ready; });
  if (!thread.joinable()) {
    (*shared)();  // Only the connection's own timeouts apply.
    return ending.get();
  }
  Result<void> waited;
  try {
    waited = wait(ending, cancelled);
  } catch (const std::exception& fault) {
    waited = Error{.message = fault.what()};
  }
  if (!waited) {
    thread.detach();  // The job goes on, so its result is there for the next program.
    return waited;
  }
  thread.join();
  return ending.get();
}

Result<void> Remote::with_toolkit(const RealLibrary& library, Version version,
                                  const Call<void>& attempt) {
  const std::string& chosen = session_.settings().toolkit;  // KILN_TOOLKIT
  if (!chosen.empty()) return attempt(session_, chosen);

  if (library.build_id().empty()) {
    return unhandled(fmt::format("{} has no build id to know it by", quote(library.path())));
  }
  const std::string toolkit = std::string{build_name_prefix} + library.build_id();
  auto outcome = attempt(session_, toolkit);
  if (outcome || outcome.error().code != ErrorCode::no_toolkit) return outcome;
  if (!session_.connection().is_private()) {
    Error error = missing_build(library, version);
    if (!session_.connection().fall_back()) {
      error.message += fmt::format("; {}", advice_on_missing_build);
      return error;
    }
    warn_once(library, "the private service", error);
  }
  // Sent each time, since the private service unloads a toolkit that has been idle.
  const std::string body = boost::json::serialize(boost::json::object{{"path", library.path()}});
  const auto adopted = session_.connection().call({Method::post, "/v1/toolkits", body, json});
  return adopted ? attempt(session_, toolkit) : adopted.error();
}

Error Remote::missing_build(const RealLibrary& library, Version version) {
  std::string message = fmt::format("the service lacks the build of {}, {}", quote(library.path()),
                                    name_of_build(library.kind(), {version, library.build_id()}));
  if (const auto toolkits = toolkits_of(session_)) {
    message += ", and has " + names_of_builds(library.kind(), *toolkits);
  }
  return {ErrorCode::no_toolkit, message};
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
  const auto reply = KILN_TRY(
      Connection{settings}.call({.target = "/v1/stats", .media_type = json, .may_retry = false}));

  std::error_code malformed;
  const boost::json::value stats = boost::json::parse(reply, malformed);
  const auto* queued = stats.find_pointer("/queued", malformed);
  if (queued && *queued == 0) return {};
  return Error{ErrorCode::busy, fmt::format("the service at {} is busy", settings.server)};
}

void Remote::count(const protocol::Answer& answer, Clock::duration waited) const {
  const auto saved =
      milliseconds{answer.job_milliseconds} - std::chrono::duration_cast<milliseconds>(waited);
  answer.cached ? log_event(event_log_, RunEvent::hit, std::to_string(saved.count()))
                : count(RunEvent::compiled);
}

void Remote::report_fallback(const RealLibrary& library, const Error& reason) {
  log_event(event_log_, RunEvent::fallback, reason.message);
  warn_once(library, fmt::format("the program's own {}", library.kind().title), reason);
}

void Remote::warn_once(const RealLibrary& library, const std::string& substitute,
                       const Error& reason) {
  if (const std::scoped_lock lock{mutex_};
      !warned_.emplace(library.path(), substitute, reason.code).second) {
    return;
  }
  warn(fmt::format("using {}: {}", substitute, reason.message));
}

const ToolkitInfo* chosen_toolkit(const RealLibrary& library) noexcept try {
  static constinit std::array<NeverDestroyed<Result<ToolkitInfo>>, 2> by_kind;
  if (environment_variable("KILN_TOOLKIT").empty()) return nullptr;
  const LibraryKind& kind = library.kind();
  const auto& toolkit = by_kind.at(&kind == &nvrtc ? 0 : 1).get([&] {
    return std::make_unique<Result<ToolkitInfo>>(
        Remote::get().ask<ToolkitInfo>(library, [&kind](Session& session, const std::string& name) {
          return toolkit_named(session, name, kind);
        }));
  });
  return toolkit ? &*toolkit : nullptr;
} catch (const std::exception&) {
  return nullptr;
}

Version reported_version(const RealLibrary& library) {
  const ToolkitInfo* chosen = chosen_toolkit(library);
  return chosen ? (chosen->*library.kind().part).version : library.version();
}

}  // namespace kiln::dropin
