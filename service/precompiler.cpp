#include "service/precompiler.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/mman.h>
#include <unistd.h>

#include "compiler/precompiled_header.hpp"
#include "core/text.hpp"

namespace kiln {
namespace {

/// A duplicate would share its position with every other job that reads the file.
Descriptor open_again(const Descriptor& file) {
  return Descriptor{::open(concat("/proc/self/fd/", file.get()).c_str(), O_RDONLY | O_CLOEXEC)};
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

JobEnding Precompiler::run(const std::shared_ptr<WorkerTemplate>& worker, const Tenant& tenant,
                           worker::Job& job, const HeaderSource& source,
                           const worker::Channel::Patience& is_wanted) {
  auto* compile = std::get_if<CompileJob>(&job);
  const auto header = compile && is_enabled_ ? choose(worker, tenant, *compile, source) : nullptr;
  const Descriptor file = header ? open_again(header->file) : Descriptor{};
  if (!file) return worker->run(job, source, is_wanted);

  compile->pch = {PchPlan::Step::use, header->visits};
  JobEnding ending = worker->run(job, source, is_wanted, file);
  compile->pch = {};
  if (blames_header(ending)) {
    spdlog::debug("compiling again without the precompiled header");
    headers_.erase(header->key);
    return worker->run(job, source, is_wanted);
  }
  demands_.erase(header->key);
  activity_.pch_used();
  return ending;
}

/// The longest that fits, or null.
std::shared_ptr<const Precompiler::Header> Precompiler::choose(
    const std::shared_ptr<WorkerTemplate>& worker, const Tenant& tenant, const CompileJob& job,
    const HeaderSource& source) {
  KeyBuilder scope;
  scope.add("tenant", tenant.name).add("template", std::to_string(worker->serial()));
  const std::vector<Prefix> prefixes = prefixes_of(job, std::move(scope));

  std::shared_ptr<const Header> chosen;
  auto prefix = prefixes.begin();
  for (; prefix != prefixes.end(); ++prefix) {
    const auto header = headers_.find(prefix->key);
    if (!header || !sees_the_same(job, (*header)->visits.reads)) continue;
    chosen = *header;
    break;
  }
  note_demand(worker, job, source, {prefixes.begin(), prefix});
  return chosen;
}

void Precompiler::note_demand(const std::shared_ptr<WorkerTemplate>& worker, const CompileJob& job,
                              const HeaderSource& source, std::span<const Prefix> prefixes) {
  const std::scoped_lock lock{mutex_};
  for (const auto& [text, key] : prefixes) {
    Demand demand = demands_.find(key).value_or(Demand{});
    if (++demand.seen >= demand.needed && !is_making_.exchange(true)) {
      demand = {.seen = 0, .needed = 2 * demand.needed};
      maker_ = std::jthread{
          [this, worker, key, source, making = worker::Job{pch::making_job(job, text)}](
              const std::stop_token& stop) { make(worker, key, making, source, stop); }};
    }
    demands_.put(key, demand);
  }
}

void Precompiler::make(const std::shared_ptr<WorkerTemplate>& worker, const PrefixKey& key,
                       const worker::Job& job, const HeaderSource& source,
                       const std::stop_token& stop) try {
  drop_orphans();
  Descriptor file{::memfd_create("pch", MFD_CLOEXEC | MFD_ALLOW_SEALING)};
  if (!file) throw_system_error("memfd_create");
  JobEnding ending = worker->run(job, source, [&] { return !stop.stop_requested(); }, file);
  if (const auto* death = std::get_if<JobDeath>(&ending)) throw Failure{death->error};
  auto& [output, visits] = std::get<worker::Reply>(ending);
  if (output.outcome.error) throw Failure{*output.outcome.error};
  if (!seal(file)) throw_system_error("sealing");

  const auto size = static_cast<std::size_t>(::lseek(file.get(), 0, SEEK_END));
  const auto header = std::make_shared<const Header>(key, std::move(file), std::move(visits));
  headers_.put(key, header, size);
  made_.emplace_back(header, worker);
  is_making_ = false;
  activity_.pch_made();
} catch (const std::exception& error) {
  is_making_ = false;
  spdlog::debug("no precompiled header: {}", quote(error.what()));
}

void Precompiler::drop_orphans() {
  for (const auto& [header, worker] : made_) {
    if (const auto kept = header.lock(); kept && worker.expired()) headers_.erase(kept->key);
  }
  std::erase_if(made_, [](const auto& entry) { return entry.first.expired(); });
}

}  // namespace kiln
