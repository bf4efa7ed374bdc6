#include "service/kinds/compile/precompiler.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/mman.h>
#include <unistd.h>

#include "compiler/precompiled_header.hpp"
#include "core/base/sleep.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

/// A descriptor from `dup` would share its offset with every other job that reads the file.
Descriptor open_again(const Descriptor& file) {
  return Descriptor{
      ::open(fmt::format("/proc/self/fd/{}", file.get()).c_str(), O_RDONLY | O_CLOEXEC)};
}

bool seal(const Descriptor& file) {
  return ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) == 0;
}

/// Whether the job failed in a way that a compile without the header might not.
bool blames_header(const JobEnding& ending) {
  if (const auto* death = std::get_if<JobDeath>(&ending)) {
    return !death->from_outside && (death->error.code == ErrorCode::compiler_crash ||
                                    death->error.code == ErrorCode::job_memory);
  }
  const auto& error = std::get<worker::JobReply>(ending).output.outcome.error;
  return error && error->code == ErrorCode::internal;
}

}  // namespace

Precompiler::Precompiler(std::uint64_t memory_bytes, const Retirements& retirements,
                         Activity& activity)
    : is_enabled_{memory_bytes > 0},
      retirements_{retirements},
      activity_{activity},
      precompiled_{memory_bytes},
      sweeper_{[this](const std::stop_token& stop) {
        while (is_enabled_ && sleep_unless_stopped(std::chrono::seconds{1}, stop)) drop_orphans();
      }} {}

JobRun Precompiler::run(const std::shared_ptr<ForkServer>& server, const Tenant& tenant,
                        worker::Job& job, const HeaderSource& source,
                        const worker::KeepWaiting& is_wanted) {
  auto& compile = std::get<CompileJob>(job);
  const auto header = is_enabled_ ? choose(server, tenant, compile, source) : nullptr;
  const Descriptor file = header ? open_again(header->file) : Descriptor{};
  if (!file) return {server->run(job, source, is_wanted)};

  compile.pch = header->plan;
  JobEnding ending = server->run(job, source, is_wanted, file);
  compile.pch = {};
  // An audit may have retired the prefix while the job ran.
  if (blames_header(ending) || !retirements_.may_precompile(tenant, header->prefix)) {
    spdlog::debug("compiling again without the precompiled header");
    precompiled_.erase(header->key);
    return {server->run(job, source, is_wanted)};
  }
  demands_.erase(header->key);
  activity_.count("pch_used");
  auto* reply = std::get_if<worker::JobReply>(&ending);
  if (!reply) return {std::move(ending)};
  Outcome& outcome = reply->output.outcome;
  outcome.prefix = header->prefix;
  auto& has_given = outcome.error ? header->has_given_error : header->has_given_code;
  return {std::move(ending), !has_given.exchange(true)};
}

Precompiler::PchKey Precompiler::key_of(const ForkServer& server, const PrefixKey& prefix) {
  return KeyBuilder{}
      .add("fork server", std::to_string(server.serial()))
      .add("prefix", prefix)
      .finish<PchKey>();
}

/// The header of the longest prefix that fits the job, or null. Counts demand for longer ones.
std::shared_ptr<const Precompiler::PrecompiledHeader> Precompiler::choose(
    const std::shared_ptr<ForkServer>& server, const Tenant& tenant, const CompileJob& job,
    const HeaderSource& source) {
  KeyBuilder scope;
  scope.add("tenant", tenant.name).add("toolkit", server->info().fingerprint);
  std::vector<Prefix> lacking;
  std::shared_ptr<const PrecompiledHeader> chosen;
  for (Prefix& prefix : prefixes_of(job, std::move(scope))) {
    const PchKey key = key_of(*server, prefix.key);
    if (!retirements_.may_precompile(tenant, prefix.key)) {
      precompiled_.erase(key);
      continue;
    }
    const auto header = precompiled_.find(key);
    if (header && sees_the_same(job, (*header)->plan.visits.reads)) {
      if (!pch::fits_rest((*header)->plan, job.source)) continue;
      chosen = *header;
      break;
    }
    lacking.push_back(std::move(prefix));
  }
  note_demand(server, job, source, lacking);
  return chosen;
}

void Precompiler::note_demand(const std::shared_ptr<ForkServer>& server, const CompileJob& job,
                              const HeaderSource& source, std::span<const Prefix> prefixes) {
  const std::scoped_lock lock{mutex_};
  for (const auto& [text, prefix] : prefixes) {
    const PchKey key = key_of(*server, prefix);
    Demand demand = demands_.find(key).value_or(Demand{});
    if (++demand.seen >= demand.needed && !is_making_.exchange(true)) {
      demand = {.seen = 0, .needed = 2 * demand.needed};
      maker_ = std::jthread{[this, server, prefix, source,
                             jobs = pch::making_jobs(job, text, server->info().nvrtc.version)](
                                const std::stop_token& stop) mutable {
        make(server, prefix, std::move(jobs), source, stop);
      }};
    }
    demands_.put(key, demand);
  }
}

void Precompiler::make(const std::shared_ptr<ForkServer>& server, const PrefixKey& prefix,
                       std::vector<CompileJob> jobs, const HeaderSource& source,
                       const std::stop_token& stop) try {
  Descriptor file;
  PchPlan plan;
  for (CompileJob& job : jobs) {
    file = Descriptor{::memfd_create("pch", MFD_CLOEXEC | MFD_ALLOW_SEALING)};
    if (!file) throw_system_error("memfd_create");
    JobEnding ending =
        server->run(std::move(job), source, [&] { return !stop.stop_requested(); }, file);
    if (const auto* death = std::get_if<JobDeath>(&ending)) throw Failure{death->error};
    auto& [output, planned] = std::get<worker::JobReply>(ending);
    if (output.outcome.error) throw Failure{*output.outcome.error};
    plan = std::move(planned);
  }
  if (!seal(file)) throw_system_error("sealing");

  const auto size = static_cast<std::size_t>(::lseek(file.get(), 0, SEEK_END));
  const auto header = std::make_shared<const PrecompiledHeader>(key_of(*server, prefix), prefix,
                                                                std::move(file), std::move(plan));
  precompiled_.put(header->key, header, size);
  {
    const std::scoped_lock lock{made_mutex_};
    made_.emplace_back(header, server);
  }
  is_making_ = false;
  activity_.count("pch_made");
} catch (const std::exception& error) {
  is_making_ = false;
  activity_.count("pch_declined");
  spdlog::debug("no precompiled header: {}", quote(error.what()));
}

void Precompiler::drop_orphans() {
  const std::scoped_lock lock{made_mutex_};
  for (const auto& [header, server] : made_) {
    if (const auto kept = header.lock(); kept && server.expired()) precompiled_.erase(kept->key);
  }
  std::erase_if(made_, [](const auto& entry) { return entry.first.expired(); });
}

}  // namespace kiln
