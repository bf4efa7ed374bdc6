#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <future>
#include <map>
#include <set>

#include "client/dropin/common/tally.hpp"
#include "client/dropin/shim/real_library.hpp"
#include "client/dropin/shim/threads.hpp"
#include "client/session/session.hpp"

namespace kiln::dropin {

/// The service as a drop-in uses it: it may be given up on at any moment, and after a failure it
/// is left alone for a while. One for each process. Safe to share between threads.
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

  /// Has the service do what `library` would. Waits for as long as it shows that it is working and
  /// has no queue. `cancelled` is polled on the calling thread.
  template <class T>
  Result<T> ask(const RealLibrary& library, Call<T> call, const Cancelled& cancelled = {}) {
    const auto result = std::make_shared<Result<T>>();
    const auto attempt = [result, call = std::move(call)](Session& session,
                                                          const std::string& toolkit) {
      *result = call(session, toolkit);
      return *result ? Result<void>{} : result->error();
    };
    if (const auto ended = supervise(library, attempt, cancelled); !ended) return ended.error();
    return std::move(*result);
  }

  /// KILN_TOOLKIT. Empty if the program is to get the build that it came with.
  const std::string& chosen_toolkit() const { return session_.settings().toolkit; }

  void count(const protocol::Answer& answer, Clock::duration waited) const;
  void count(Event event) const { add_to_tally(tally_, event); }
  /// For work that goes to the real library. Tells each kind of reason once for each library.
  void fall_back(const RealLibrary& library, const Error& reason);

 private:
  using Request = std::packaged_task<Result<void>()>;
  /// A time for which the service is not asked.
  struct Pause {
    unsigned failures = 0;
    Clock::time_point until;
    Error reason;
  };

  Result<void> supervise(const RealLibrary& library, Call<void> attempt,
                         const Cancelled& cancelled);
  Result<void> run_watched(Request request, const Cancelled& cancelled);
  Result<void> with_toolkit(const RealLibrary& library, Version version, const Call<void>& attempt);
  Result<void> wait(const std::future<Result<void>>& ending, const Cancelled& cancelled);
  Result<void> check_health();
  Error lack_of(const RealLibrary& library, Version version);
  void tell_once(const RealLibrary& library, const std::string& substitute, const Error& reason);

  const pid_t process_;
  const std::chrono::milliseconds deadline_;
  const std::string tally_;
  Session session_;
  LoaderLockProbe loader_;

  std::mutex mutex_;  // Guards the next three.
  Pause outage_;
  std::map<const RealLibrary*, Pause> lacks_;  // One missing build must not stop the others.
  std::set<std::tuple<std::string, std::string, ErrorCode>> told_;
};

Result<std::vector<protocol::ToolkitInfo>> toolkits_of(Session& session);

/// The reason for a call that Kiln leaves to the real library.
inline Error unhandled(std::string what) {
  return {ErrorCode::unsupported, std::move(what)};
}

}  // namespace kiln::dropin
