#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <future>
#include <map>
#include <set>

#include "client/dropin/common/event_log.hpp"
#include "client/dropin/shim/real_library.hpp"
#include "client/dropin/shim/threads.hpp"
#include "client/session/session.hpp"
#include "core/base/try.hpp"

namespace kiln::dropin {

/// A drop-in's connection to the service. A call can be abandoned at any moment, and after a
/// failure the service is not asked for a while. One for each process, shared by its threads.
class Remote {
 public:
  using Clock = std::chrono::steady_clock;
  /// Runs on a thread of its own, which may outlive the wait, so it must own all that it uses.
  template <class T>
  using Call = std::function<Result<T>(Session& session, const std::string& toolkit)>;
  using Cancelled = std::function<bool()>;

  /// A forked child gets a new one, since the parent's may have been in use.
  static Remote& get();
  Remote();

  /// Has the service do what `library` would. Waits as long as the service answers health checks
  /// and has no queue. `cancelled` is polled on the calling thread.
  template <class T>
  Result<T> ask(const RealLibrary& library, Call<T> call, const Cancelled& cancelled = {}) {
    const auto result = std::make_shared<Result<T>>();
    const auto attempt = [result, call = std::move(call)](Session& session,
                                                          const std::string& toolkit) {
      *result = call(session, toolkit);
      return *result ? Result<void>{} : result->error();
    };
    KILN_TRY(supervise(library, attempt, cancelled));
    return std::move(*result);
  }

  void count(const protocol::Answer& answer, Clock::duration waited) const;
  void count(RunEvent event) const { log_event(event_log_, event); }
  /// For work that goes to the real library. Warns once for each library and error code.
  void report_fallback(const RealLibrary& library, const Error& reason);

 private:
  using BackgroundCall = std::packaged_task<Result<void>()>;
  /// A time for which the service is not asked.
  struct Pause {
    unsigned failures = 0;
    Clock::time_point until;
    Error reason;
  };

  Result<void> supervise(const RealLibrary& library, Call<void> attempt,
                         const Cancelled& cancelled);
  Result<void> run_watched(BackgroundCall call, const Cancelled& cancelled);
  Result<void> with_toolkit(const RealLibrary& library, Version version, const Call<void>& attempt);
  Result<void> wait(const std::future<Result<void>>& ending, const Cancelled& cancelled);
  Result<void> check_health();
  Error missing_build(const RealLibrary& library, Version version);
  void warn_once(const RealLibrary& library, const std::string& substitute, const Error& reason);

  const pid_t process_;
  const std::chrono::milliseconds deadline_;
  const std::string event_log_;
  Session session_;
  LoaderLockProbe loader_;

  std::mutex mutex_;  // Guards the members below.
  Pause outage_;
  std::map<const RealLibrary*, Pause> missing_builds_;  // Each pauses only its own library.
  std::set<std::tuple<std::string, std::string, ErrorCode>> warned_;
};

/// The service's toolkit that KILN_TOOLKIT names, whose version and targets the drop-in then
/// reports as its own. Null without that variable, or if the first look-up failed.
const protocol::ToolkitInfo* chosen_toolkit(const RealLibrary& library) noexcept;
/// The version that the program is told.
Version reported_version(const RealLibrary& library);

/// The reason for a call that Kiln leaves to the real library.
inline Error unhandled(std::string what) {
  return {ErrorCode::unsupported, std::move(what)};
}

}  // namespace kiln::dropin
