#include "service/kinds/compile/precompiler.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include "compiler/precompiled_header.hpp"
#include "core/base/text.hpp"
#include "service/kinds/compile/compile_task.hpp"

namespace kiln {
namespace {

using namespace std::chrono_literals;

constexpr const char* retired = "an audit has found that its header changes results";

PchKey key_of(const ForkServer& server, const PrefixKey& prefix) {
  return KeyBuilder{}
      .add("fork server", std::to_string(server.serial()))
      .add("prefix", prefix)
      .finish<PchKey>();
}

/// How the job failed, if a compile without the header might not.
std::optional<std::string> fault_of_header(const JobEnding& ending) {
  if (const auto* death = std::get_if<JobDeath>(&ending)) {
    if (death->from_outside) return std::nullopt;
    if (death->error.code == ErrorCode::compiler_crash) return "NVRTC crashes with the header";
    if (death->error.code == ErrorCode::job_memory) return "the header does not fit --job-memory";
    return std::nullopt;
  }
  const auto& error = std::get<worker::JobReply>(ending).output.outcome.error;
  return error && error->code == ErrorCode::internal ? std::optional{error->message} : std::nullopt;
}

JobRun reporting(JobEnding ending, PrecompiledHeaderUse use) {
  if (auto* reply = std::get_if<worker::JobReply>(&ending)) {
    reply->output.outcome.precompiled_header = std::move(use);
  }
  return {std::move(ending)};
}

Result<PchStore::Header> make_header(ForkServer& server, const Prefix& prefix, bool is_guess,
                                     std::vector<CompileJob> jobs, const HeaderSource& source,
                                     const std::stop_token& stop) try {
  Descriptor file;
  PchPlan plan;
  for (CompileJob& job : jobs) {
    file = Descriptor{::memfd_create("pch", MFD_CLOEXEC | MFD_ALLOW_SEALING)};
    if (!file) throw_system_error("memfd_create");
    JobEnding ending =
        server.run(std::move(job), source, [&] { return !stop.stop_requested(); }, file);
    if (const auto* death = std::get_if<JobDeath>(&ending)) return death->error;
    auto& [output, planned] = std::get<worker::JobReply>(ending);
    if (output.outcome.error) return *output.outcome.error;
    plan = std::move(planned);
  }
  if (::fcntl(file.get(), F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) != 0) {
    throw_system_error("sealing");
  }
  return std::make_shared<const PrecompiledHeader>(key_of(server, prefix.key), prefix.key,
                                                   std::ranges::count(prefix.text, '\n'),
                                                   std::move(file), std::move(plan), is_guess);
} catch (const std::exception& error) {
  return Error{.message = error.what()};
}

}  // namespace

Precompiler::Precompiler(const RunnerSetup& setup)
    : is_enabled_{setup.settings.pch_memory > 0},
      retirements_{setup.retirements},
      queue_{setup.queue},
      activity_{setup.activity},
      store_{setup.settings.pch_memory} {}

JobRun Precompiler::run(const std::shared_ptr<ForkServer>& server, const Task& task,
                        worker::Job& job, const HeaderSource& source,
                        const worker::KeepWaiting& is_wanted) {
  auto& compile = std::get<CompileJob>(job);
  Choice choice = choose(*server, task, compile);
  if (wait_for_maker(*server, choice, is_wanted)) choice = choose(*server, task, compile);
  const PchStore::Header& header = choice.header;
  if (header && header->is_unused_guess.exchange(false)) {
    const std::scoped_lock lock{mutex_};
    demand_.note_use(header->key, true);
  }
  note_demand(server, compile, source, choice.lacking);
  JobRun run = run_from(choice, *server, task, job, source, is_wanted);
  if (std::holds_alternative<JobDeath>(run.ending) && !choice.lacking.empty()) {
    stop_guess_at(key_of(*server, choice.lacking.front().key));
  }
  return run;
}

JobRun Precompiler::run_from(const Choice& choice, ForkServer& server, const Task& task,
                             worker::Job& job, const HeaderSource& source,
                             const worker::KeepWaiting& is_wanted) {
  auto& compile = std::get<CompileJob>(job);
  const PchStore::Header& header = choice.header;
  const Descriptor file = header ? header->open() : Descriptor{};
  if (!file) return reporting(server.run(job, source, is_wanted), {.reason = choice.reason});

  auto child = store_.take_child(header);
  if (queue_.has_free_slot()) store_.prepare_child(header, server);  // For the next kernel.
  compile.pch = header->plan;
  JobEnding ending = server.run(job, source, is_wanted, file, std::move(child));
  compile.pch = {};
  // An audit may have retired the prefix while the job ran.
  const auto fault =
      retirements_.may_precompile(task.tenant, header->prefix) ? fault_of_header(ending) : retired;
  {
    const std::scoped_lock lock{mutex_};
    fault ? demand_.note_failure(header->key, *fault) : demand_.note_use(header->key, false);
  }
  if (fault) {
    store_.erase(header->key);
    return reporting(server.run(job, source, is_wanted), {.reason = *fault});
  }

  JobRun run = reporting(std::move(ending), choice.use());
  if (auto* reply = std::get_if<worker::JobReply>(&run.ending)) {
    activity_.count("pch_used");
    Outcome& outcome = reply->output.outcome;
    outcome.prefix = header->prefix;
    auto& has_given = outcome.error ? header->has_given_error : header->has_given_code;
    run.is_first_use = !has_given.exchange(true);
  }
  return run;
}

// Its prefix may be what never ends, and would keep all other headers from being made.
void Precompiler::stop_guess_at(const PchKey& key) {
  const std::scoped_lock lock{mutex_};
  if (making_ && making_->is_guess && making_->key == key) maker_.request_stop();
}

PrecompiledHeaderUse Precompiler::foresee(const ForkServer& server, const Task& task,
                                          const CompileJob& job) {
  return choose(server, task, job).use();
}

Precompiler::Choice Precompiler::choose(const ForkServer& server, const Task& task,
                                        const CompileJob& job) {
  if (!is_enabled_) return {.reason = "--pch-memory is 0"};
  if (task.recache) return {.reason = "KILN_RECACHE is set"};
  if (server.info().nvrtc.version < pch::first_nvrtc) {
    return {.reason = fmt::format("it takes NVRTC {}", to_string(pch::first_nvrtc))};
  }
  KeyBuilder scope;
  scope.add("tenant", task.tenant.name).add("toolkit", server.info().fingerprint);
  const std::vector<Prefix> prefixes = prefixes_of(
      job, std::move(scope), std::any_cast<const CompileTask&>(task.details).header_layers);
  if (prefixes.empty()) return {.reason = "--time is to measure the whole source"};

  Choice choice;
  for (const Prefix& prefix : prefixes) {
    const PchKey key = key_of(server, prefix.key);
    if (!retirements_.may_precompile(task.tenant, prefix.key)) {
      store_.erase(key);
      if (choice.reason.empty()) choice.reason = retired;
      break;  // The fault may lie in a shorter prefix.
    }
    std::string reason;
    if (auto header = store_.find(key); !header || !sees_the_same(job, header->plan.visits)) {
      reason = header ? "a file in its header differs" : why_lacking(key);
      choice.lacking.push_back(prefix);
    } else if (!pch::fits_rest(header->plan, job.source)) {
      reason = "its header could keep a #pragma pack that a plain compile loses";
    } else {
      choice.header = std::move(header);
      // With layered headers, the same lines have another key too.
      std::erase_if(choice.lacking, [&](const Prefix& other) { return other.text == prefix.text; });
      if (prefix.text == prefixes.front().text) choice.reason.clear();
      break;
    }
    if (choice.reason.empty()) choice.reason = std::move(reason);
  }
  return choice;
}

std::string Precompiler::why_lacking(const PchKey& key) {
  const std::scoped_lock lock{mutex_};
  if (making_ && making_->key == key) return "its header is being made";
  const std::string failure = demand_.failure(key);
  return failure.empty() ? "its prefix has no header yet" : failure;
}

// Making takes about as long as a plain compile, so a program's second kernel finds it nearly
// done. A wait of as long again as it has taken costs little to a job that comes at its start.
bool Precompiler::wait_for_maker(const ForkServer& server, const Choice& choice,
                                 const worker::KeepWaiting& is_wanted) {
  if (choice.header && choice.header->lines > 0) return false;
  std::unique_lock lock{mutex_};
  const auto is_being_made = [&](const Prefix& prefix) {
    return making_ && making_->key == key_of(server, prefix.key);
  };
  const auto awaited = std::ranges::find_if(choice.lacking, is_being_made);
  if (awaited == choice.lacking.end()) return false;
  const auto deadline =
      Clock::now() + std::min<Clock::duration>(Clock::now() - making_->started, 3s);
  while (is_being_made(*awaited)) {
    if (Clock::now() >= deadline || !is_wanted()) return false;
    making_ended_.wait_until(lock, std::min(deadline, Clock::now() + 10ms));
  }
  return true;
}

void Precompiler::note_demand(const std::shared_ptr<ForkServer>& server, const CompileJob& job,
                              const HeaderSource& source, std::span<const Prefix> lacking) {
  using enum PchDemand::Capacity;
  std::vector<PchDemand::Lacking> keys;
  for (const auto& [text, key] : lacking) keys.push_back({key_of(*server, key), text.empty()});
  const auto capacity = queue_.has_free_slot() ? for_guesses : for_repeats;

  const std::scoped_lock lock{mutex_};
  const auto wanted = demand_.count(keys, making_ ? none : capacity);
  if (!wanted) return;
  const Prefix& prefix = lacking[wanted->index];
  const PchKey key = keys[wanted->index].key;
  auto jobs = pch::making_jobs(job, prefix.text, server->info().nvrtc.version);
  maker_ = std::jthread{[this, server, key, prefix, source, is_guess = wanted->is_guess,
                         jobs = std::move(jobs)](const std::stop_token& stop) mutable {
    keep(server, key, make_header(*server, prefix, is_guess, std::move(jobs), source, stop));
  }};
  making_ = {key, wanted->is_guess};
}

void Precompiler::keep(const std::shared_ptr<ForkServer>& server, const PchKey& key,
                       const Result<PchStore::Header>& made) {
  if (made) store_.put(*made, server);
  {
    const std::scoped_lock lock{mutex_};
    if (!made) demand_.note_failure(key, made.error().message);
    making_.reset();
  }
  making_ended_.notify_all();
  made ? activity_.count("pch_made") : activity_.count("pch_declined");
}

}  // namespace kiln
