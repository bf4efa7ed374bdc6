#include "service/kinds/compile/precompiler.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/mman.h>
#include <unistd.h>

#include "compiler/precompiled_header.hpp"
#include "core/base/text.hpp"

namespace kiln {
namespace {

/// A duplicate would share its position with every other job that reads the file.
Descriptor open_again(const Descriptor& file) {
  return Descriptor{
      ::open(fmt::format("/proc/self/fd/{}", file.get()).c_str(), O_RDONLY | O_CLOEXEC)};
}

bool seal(const Descriptor& file) {
  return ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) == 0;
}

/// Whether a plain compile might have ended otherwise.
bool blames_header(const JobEnding& ending) {
  if (const auto* death = std::get_if<JobDeath>(&ending)) {
    return !death->from_outside && (death->error.code == ErrorCode::compiler_crash ||
                                    death->error.code == ErrorCode::job_memory);
  }
  const auto& error = std::get<worker::Reply>(ending).output.outcome.error;
  return error && error->code == ErrorCode::internal;
}

}  // namespace

Precompiler::Ending Precompiler::run(const std::shared_ptr<ForkServer>& worker,
                                     const Tenant& tenant, worker::Job& job,
                                     const HeaderSource& source,
                                     const worker::Channel::Patience& is_wanted) {
  auto* compile = std::get_if<CompileJob>(&job);
  const auto header = compile && is_enabled_ ? choose(worker, tenant, *compile, source) : nullptr;
  const Descriptor file = header ? open_again(header->file) : Descriptor{};
  if (!file) return {worker->run(job, source, is_wanted)};

  compile->pch = header->use;
  JobEnding ending = worker->run(job, source, is_wanted, file);
  compile->pch = {};
  // An audit may have found the header out meanwhile.
  if (blames_header(ending) || !retirements_.may_precompile(tenant, header->prefix)) {
    spdlog::debug("compiling again without the precompiled header");
    headers_.erase(header->key);
    return {worker->run(job, source, is_wanted)};
  }
  demands_.erase(header->key);
  activity_.pch_used();
  auto* reply = std::get_if<worker::Reply>(&ending);
  if (!reply) return {std::move(ending)};
  Outcome& outcome = reply->output.outcome;
  outcome.prefix = header->prefix;
  auto& has_given = outcome.error ? header->has_given_error : header->has_given_code;
  return {std::move(ending), !has_given.exchange(true)};
}

Precompiler::HeaderKey Precompiler::key_of(const ForkServer& worker, const PrefixKey& prefix) {
  return KeyBuilder{}
      .add("template", std::to_string(worker.serial()))
      .add("prefix", prefix)
      .finish<HeaderKey>();
}

/// The longest that fits, or null.
std::shared_ptr<const Precompiler::Header> Precompiler::choose(
    const std::shared_ptr<ForkServer>& worker, const Tenant& tenant, const CompileJob& job,
    const HeaderSource& source) {
  KeyBuilder scope;
  scope.add("tenant", tenant.name).add("toolkit", worker->info().fingerprint);
  std::vector<Prefix> lacking;
  std::shared_ptr<const Header> chosen;
  for (Prefix& prefix : prefixes_of(job, std::move(scope))) {
    const HeaderKey key = key_of(*worker, prefix.key);
    if (!retirements_.may_precompile(tenant, prefix.key)) {
      headers_.erase(key);
      continue;
    }
    const auto header = headers_.find(key);
    if (header && sees_the_same(job, (*header)->use.visits.reads)) {
      if (!pch::fits_rest((*header)->use, job.source)) continue;
      chosen = *header;
      break;
    }
    lacking.push_back(std::move(prefix));
  }
  note_demand(worker, job, source, lacking);
  return chosen;
}

void Precompiler::note_demand(const std::shared_ptr<ForkServer>& worker, const CompileJob& job,
                              const HeaderSource& source, std::span<const Prefix> prefixes) {
  const std::scoped_lock lock{mutex_};
  for (const auto& [text, prefix] : prefixes) {
    const HeaderKey key = key_of(*worker, prefix);
    Demand demand = demands_.find(key).value_or(Demand{});
    if (++demand.seen >= demand.needed && !is_making_.exchange(true)) {
      demand = {.seen = 0, .needed = 2 * demand.needed};
      maker_ = std::jthread{[this, worker, prefix, source,
                             jobs = pch::making_jobs(job, text, worker->info().nvrtc.version)](
                                const std::stop_token& stop) mutable {
        make(worker, prefix, std::move(jobs), source, stop);
      }};
    }
    demands_.put(key, demand);
  }
}

void Precompiler::make(const std::shared_ptr<ForkServer>& worker, const PrefixKey& prefix,
                       std::vector<CompileJob> jobs, const HeaderSource& source,
                       const std::stop_token& stop) try {
  Descriptor file;
  PchPlan use;
  for (CompileJob& job : jobs) {
    file = Descriptor{::memfd_create("pch", MFD_CLOEXEC | MFD_ALLOW_SEALING)};
    if (!file) throw_system_error("memfd_create");
    JobEnding ending =
        worker->run(std::move(job), source, [&] { return !stop.stop_requested(); }, file);
    if (const auto* death = std::get_if<JobDeath>(&ending)) throw Failure{death->error};
    auto& [output, plan] = std::get<worker::Reply>(ending);
    if (output.outcome.error) throw Failure{*output.outcome.error};
    use = std::move(plan);
  }
  if (!seal(file)) throw_system_error("sealing");

  const auto size = static_cast<std::size_t>(::lseek(file.get(), 0, SEEK_END));
  const auto header = std::make_shared<const Header>(key_of(*worker, prefix), prefix,
                                                     std::move(file), std::move(use));
  headers_.put(header->key, header, size);
  {
    const std::scoped_lock lock{made_mutex_};
    made_.emplace_back(header, worker);
  }
  is_making_ = false;
  activity_.pch_made();
} catch (const std::exception& error) {
  is_making_ = false;
  activity_.pch_declined();
  spdlog::debug("no precompiled header: {}", quote(error.what()));
}

void Precompiler::drop_orphans() {
  const std::scoped_lock lock{made_mutex_};
  for (const auto& [header, worker] : made_) {
    if (const auto kept = header.lock(); kept && worker.expired()) headers_.erase(kept->key);
  }
  std::erase_if(made_, [](const auto& entry) { return entry.first.expired(); });
}

}  // namespace kiln
