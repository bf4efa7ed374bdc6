#include "service/pool/job_death.hpp"

#include <sys/wait.h>

#include <array>
#include <csignal>
#include <thread>

#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

// glibc names signals only from 2.32.
constexpr auto crash_signals = std::to_array<std::pair<int, const char*>>({{SIGABRT, "SIGABRT"},
                                                                           {SIGBUS, "SIGBUS"},
                                                                           {SIGFPE, "SIGFPE"},
                                                                           {SIGILL, "SIGILL"},
                                                                           {SIGKILL, "SIGKILL"},
                                                                           {SIGSEGV, "SIGSEGV"},
                                                                           {SIGTERM, "SIGTERM"},
                                                                           {SIGXCPU, "SIGXCPU"}});

/// A private service takes no flags from its user, and reads its variables only when it starts.
std::string how_to_raise(std::string_view flag, std::string_view variable,
                         const WorkerSettings& settings) {
  if (settings.toolkit_source == ToolkitSource::service) return fmt::format("raise kilnd {}", flag);
  return fmt::format("set {} higher, and run `kiln stop`", variable);
}

}  // namespace

worker::JobLimits limits_of(const WorkerSettings& settings) {
  // The service kills a job at its deadline. This limit on processor time is for when it cannot.
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(settings.job_timeout).count() + 1;
  const unsigned cores = std::max(1U, std::thread::hardware_concurrency());
  return {settings.job_memory, static_cast<std::uint64_t>(seconds) * cores};
}

JobDeath death_at_time_limit(const WorkerSettings& settings) {
  const auto ms = settings.job_timeout.count();
  return {{ErrorCode::job_timeout,
           fmt::format("the job was stopped at its time limit of {} {}; {}",
                       ms % 1000 ? ms : ms / 1000, ms % 1000 ? "ms" : "s",
                       how_to_raise("--job-timeout", "KILND_JOB_TIMEOUT", settings))}};
}

JobDeath death_by(const worker::Exit& exit, const WorkerSettings& settings) {
  const auto status = static_cast<int>(exit.wait_status);
  if (WIFSTOPPED(status)) return {{.message = "the job's process was stopped by a signal"}, true};
  if (WIFEXITED(status) && WEXITSTATUS(status) == worker::out_of_memory_status) {
    return {{ErrorCode::job_memory,
             fmt::format("the job ran past its memory limit of {} MiB; {}",
                         settings.job_memory / limits::mib,
                         how_to_raise("--job-memory", "KILND_JOB_MEMORY", settings))}};
  }
  Error error{.code = ErrorCode::compiler_crash, .log = exit.stderr_tail};
  if (!WIFSIGNALED(status)) {
    error.message = fmt::format("the compiler quit with status {}", WEXITSTATUS(status));
    return {error};
  }
  const int signal = WTERMSIG(status);
  error.message = fmt::format("the compiler crashed with signal {}", signal);
  for (const auto& [number, name] : crash_signals) {
    if (number == signal) error.message += fmt::format(" ({})", name);
  }
  const bool from_outside = signal == SIGKILL || signal == SIGTERM;
  if (signal == SIGKILL)
    error.message +=
        "; the machine may be out of memory, so lower kilnd's --workers or KILND_WORKERS";
  if (!from_outside) error.message += "; try another toolkit";
  return {error, from_outside};
}

}  // namespace kiln
