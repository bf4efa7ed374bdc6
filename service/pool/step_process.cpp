#include "service/pool/step_process.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "core/base/codec.hpp"
#include "core/system/environment.hpp"
#include "core/system/spawn.hpp"

namespace kiln {
namespace {

using Clock = std::chrono::steady_clock;

std::vector<std::string> step_environment(const WorkerSettings& settings) {
  const std::filesystem::path prefix =
      std::filesystem::path{settings.program}.parent_path().parent_path();
  // By name and not by path, since LD_PRELOAD cannot hold a space.
  std::string libraries = prefix / "lib/kiln";
  if (const std::string more = environment_variable("LD_LIBRARY_PATH"); !more.empty()) {
    libraries += ':' + more;
  }
  return {"LD_PRELOAD=libkiln-step.so", "LD_LIBRARY_PATH=" + libraries, "TZ=UTC0"};
}

/// A child that has closed its socket by ending is a zombie, whose status the kill leaves alone.
std::uint32_t kill_and_reap(pid_t pid) {
  ::kill(pid, SIGKILL);
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0));
  return static_cast<std::uint32_t>(status);
}

}  // namespace

std::variant<worker::StepReply, JobDeath> run_step_process(const std::string& tool,
                                                           const worker::StepJob& job,
                                                           const WorkerSettings& settings,
                                                           const worker::KeepWaiting& is_wanted) {
  const std::string bytes = encode(job);
  auto [ours, theirs] = worker::MessageSocket::pair();
  const Descriptor errors = memory_file();
  // Without arguments: if the library fails to load, the tool must not act on the caller's.
  const auto pid =
      spawn_process({.arguments = {tool},
                     .environment = step_environment(settings),
                     .redirections = {{STDERR_FILENO, errors.get()},
                                      {worker::control_descriptor, theirs.descriptor()},
                                      {STDIN_FILENO},
                                      {STDOUT_FILENO}},
                     .isolation = SpawnOptions::Isolation::process_group});
  if (!pid) return JobDeath{pid.error()};
  theirs = {};

  const auto deadline = Clock::now() + settings.job_timeout;
  const auto keeps_waiting = [&] { return Clock::now() < deadline && is_wanted(); };
  const auto message =
      ours.send(bytes, {}, keeps_waiting) ? ours.receive(keeps_waiting) : std::nullopt;
  const std::uint32_t status = kill_and_reap(*pid);

  if (auto reply = message ? decode<worker::StepReply>(message->bytes) : std::nullopt) {
    return *std::move(reply);
  }
  if (Clock::now() >= deadline) return death_at_time_limit(settings);
  if (!is_wanted()) return JobDeath{{ErrorCode::busy, "the job was given up"}};
  return death_by({status, worker::tail_of(errors)}, settings);
}

}  // namespace kiln
