#include "service/pool/fork_server.hpp"

#include <spdlog/spdlog.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/base/codec.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/system/spawn.hpp"

namespace kiln {
namespace {

using Clock = std::chrono::steady_clock;
using worker::MessageSocket;

/// Nothing else of the service's environment reaches a job, since none of it is in the key.
std::vector<std::string> worker_environment() {
  std::vector<std::string> variables{"TZ=UTC0", "LC_ALL=C", "CUDA_CACHE_DISABLE=1"};
  if (const char* path = std::getenv("LD_LIBRARY_PATH")) {
    variables.push_back(fmt::format("LD_LIBRARY_PATH={}", path));
  }
  return variables;
}

void prepare(ForkServer::Child& child, const worker::Preparation& preparation,
             std::span<const int> pch = {}) {
  if (!std::exchange(child.is_prepared, true)) child.job.send(encode(preparation), pch);
}

bool is_consistent(const JobOutput& output, const worker::Job& job) {
  const Outcome& outcome = output.outcome;
  const auto* compile = std::get_if<CompileJob>(&job);
  const bool makes_pch = compile && compile->pch.step == PchPlan::Step::make;
  return (outcome.error || makes_pch) == outcome.handles.empty() &&
         std::ranges::equal(output.products, outcome.handles, is_intact);
}

}  // namespace

Result<std::shared_ptr<ForkServer>> ForkServer::start(const worker::ToolkitFiles& files,
                                                      const WorkerSettings& settings) {
  std::shared_ptr<ForkServer> self{new ForkServer{files, settings}};
  auto [ours, theirs] = MessageSocket::pair();
  // In a process group of its own, Ctrl-C lets the service drain instead of killing its jobs.
  const auto pid = spawn_process(
      {.arguments = {settings.program},
       .environment = worker_environment(),
       .redirections = {{worker::control_descriptor, theirs.descriptor()}, {STDIN_FILENO}},
       .isolation = SpawnOptions::Isolation::process_group});
  if (!pid) {
    return Error{
        pid.error().code,
        pid.error().message +
            "; kilnd needs kiln-worker beside it, so copy or link Kiln's directory as a whole"};
  }
  self->pid_ = *pid;
  self->control_ = std::move(ours);
  theirs = {};  // Or the worker's death would not close the socket.

  const auto deadline = Clock::now() + std::chrono::minutes{2};
  self->control_.send(encode(worker::Start{files, limits_of(settings)}));
  const auto reply = self->control_.receive([&] { return Clock::now() < deadline; });
  const worker::Started started =
      (reply ? decode<worker::Started>(reply->bytes) : std::nullopt)
          .value_or(Error{.message = "kiln-worker died or hung while loading it"});
  if (const auto* error = std::get_if<Error>(&started)) {
    return Error{ErrorCode::no_toolkit, fmt::format("the toolkit in {} is unusable: {}",
                                                    quote(files.directory), error->message)};
  }

  self->info_ = std::get<protocol::ToolkitInfo>(started);
  if (settings.sandbox == SandboxMode::require && !self->info_.sandbox_gaps.empty()) {
    return Error{
        ErrorCode::unsupported,
        fmt::format("jobs cannot be sandboxed ({}); --sandbox best-effort runs them all the same",
                    join(self->info_.sandbox_gaps, "; "))};
  }
  self->restock();
  return self;
}

ForkServer::~ForkServer() {
  if (pid_ == 0) return;
  ::kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

bool ForkServer::ping() {
  using namespace std::chrono_literals;
  Clock::duration silence{};
  auto keeps_waiting = [&, last = Clock::now()]() mutable {
    // A long gap means that this process was suspended too, so it counts as 100 ms at most.
    const auto before = std::exchange(last, Clock::now());
    silence += std::min<Clock::duration>(last - before, 100ms);
    if (silence >= 2s) is_answering_ = false;
    return silence < 5s && !was_killed_;
  };
  auto [ours, theirs] = MessageSocket::pair();
  // An empty message is one `sendmsg`, so this needs no lock.
  const bool was_sent = control_.send({}, std::array{theirs.descriptor()}, std::ref(keeps_waiting));
  theirs = {};
  const bool has_answered = was_sent && ours.receive(std::ref(keeps_waiting));
  if (silence >= 5s && !has_answered && !was_killed_.exchange(true)) {
    spdlog::warn("kiln-worker has not answered for 5 s, so it is killed");
    ::kill(pid_, SIGKILL);
  }
  is_answering_ = has_answered;
  return has_answered;
}

void ForkServer::fork_spares() {
  const std::size_t wanted = std::clamp(settings_.count, 2U, 16U);
  // An idle child sends nothing, so a readable socket means that the child has died.
  std::erase_if(spares_, [](const Child& child) { return child.job.is_readable(); });
  while (spares_.size() < wanted) {
    auto [job, their_job] = MessageSocket::pair();
    auto [watch, their_watch] = MessageSocket::pair();
    // If this fails the child's sockets read as closed, which its job finds out.
    control_.send({}, std::array{their_job.descriptor(), their_watch.descriptor()});
    spares_.push_back({std::move(job), std::move(watch)});
  }
}

ForkServer::Child ForkServer::take_child() {
  const std::scoped_lock lock{mutex_};
  fork_spares();
  Child child = std::move(spares_.front());
  spares_.pop_front();
  return child;
}

ForkServer::Child ForkServer::prepare_child(const Descriptor& pch, const PchPlan& plan) {
  const std::scoped_lock lock{mutex_};
  fork_spares();
  Child child = std::move(spares_.back());  // Only the first can be prepared already.
  spares_.pop_back();
  prepare(child, {.has_time = true, .pch_heap_bytes = plan.heap_bytes}, std::array{pch.get()});
  return child;
}

void ForkServer::restock() noexcept try {
  const std::scoped_lock lock{mutex_};
  if (!is_alive()) return;
  fork_spares();
  if (running_ == 0) prepare(spares_.front(), {.has_time = true});
} catch (const std::exception& error) {  // Such as a lack of descriptors. The next job tries again.
  spdlog::debug("no spare child: {}", quote(error.what()));
}

JobEnding ForkServer::run(const worker::Job& job, const HeaderSource& headers,
                          const worker::KeepWaiting& is_wanted, const Descriptor& pch,
                          std::optional<Child> prepared) {
  const std::string bytes = encode(job);
  if (bytes.size() > limits::job_bytes) {
    return JobDeath{
        {ErrorCode::too_large, fmt::format("the job's inputs are larger than the limit of {} MiB",
                                           limits::job_bytes / limits::mib)}};
  }
  const auto files = pch ? std::vector{pch.get()} : std::vector<int>{};

  Child child = prepared && !prepared->job.is_readable() ? *std::move(prepared) : take_child();
  prepare(child, {});
  ++running_;
  const auto end_job = [](ForkServer* self) {
    --self->running_;
    self->restock();
  };
  const std::unique_ptr<ForkServer, decltype(end_job)> running{this};
  const auto deadline = Clock::now() + settings_.job_timeout;
  const auto keeps_waiting = [&] { return Clock::now() < deadline && is_wanted(); };

  const auto exchange = [&](std::string_view message, std::span<const int> descriptors) {
    const auto reply = child.job.send(message, descriptors, keeps_waiting)
                           ? child.job.receive(keeps_waiting)
                           : std::nullopt;
    return reply ? decode<worker::Progress>(reply->bytes) : std::nullopt;
  };

  auto progress = exchange(bytes, files);
  while (progress && std::holds_alternative<BlobDigest>(*progress)) {
    const auto header = headers(std::get<BlobDigest>(*progress));
    if (!header) {
      return JobDeath{{ErrorCode::busy, "a header was evicted while its job waited; try again"}};
    }
    progress = keeps_waiting() ? exchange(*header, {}) : std::nullopt;
  }
  if (progress && is_consistent(std::get<worker::JobReply>(*progress).output, job)) {
    return std::get<worker::JobReply>(*std::move(progress));
  }

  if (Clock::now() >= deadline) {
    // A frozen fork server forks no child and reports no exit, which is not the job's fault.
    if (!ping()) {
      return JobDeath{{.message = "kiln-worker stopped answering while the job ran"}, true};
    }
    return death_at_time_limit(settings_);
  }
  if (!is_wanted()) return JobDeath{{ErrorCode::busy, "the job was given up"}};
  if (libraries_.were_overwritten()) {
    return JobDeath{{ErrorCode::busy, "the toolkit was overwritten while the job ran"}, true};
  }
  JobDeath death = cause_of_death(child, keeps_waiting);
  if (death.from_outside) {  // Whatever killed this child may have hit the spare children too.
    const std::scoped_lock lock{mutex_};
    spares_.clear();
  }
  return death;
}

JobDeath ForkServer::cause_of_death(const Child& child,
                                    const worker::KeepWaiting& keeps_waiting) const {
  const auto report = child.watch.receive(keeps_waiting);
  const auto exit = report ? decode<worker::Exit>(report->bytes) : std::nullopt;
  if (!exit) return {{.message = "kiln-worker died, or could not fork"}, true};
  return death_by(*exit, settings_);
}

}  // namespace kiln
