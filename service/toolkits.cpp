#include "service/toolkits.hpp"

#include <spdlog/spdlog.h>

#include <future>

#include "core/text.hpp"
#include "service/toolkit_search.hpp"

namespace kiln {

Result<void> Toolkits::start() {
  std::vector<std::future<Result<Entry>>> launches;
  for (const std::string& path :
       settings_.toolkits.empty() ? std::vector<std::string>{""} : settings_.toolkits) {
    launches.push_back(std::async(std::launch::async, [this, path] { return launch(path); }));
  }
  for (auto& launched : launches) {
    auto entry = launched.get();
    if (!entry) return entry.error();
    enlist(*std::move(entry));
  }
  return {};
}

Result<protocol::ToolkitInfo> Toolkits::adopt(const std::string& path) {
  const List before = list();
  const std::scoped_lock launching{launching_};
  // Programs that start together all bring the same library.
  if (list() != before) {
    const std::scoped_lock lock{mutex_};
    if (entries_.back().path == path) return entries_.back().worker->info();
  }
  // A path that is known may hold another build by now, so only its fingerprint can tell.
  auto entry = launch(path);
  if (!entry) return entry.error();
  protocol::ToolkitInfo info = entry->worker->info();
  if (!entry_of(info.fingerprint)) enlist(*std::move(entry));
  return info;
}

Toolkits::List Toolkits::list() const {
  const std::scoped_lock lock{mutex_};
  return list_;
}

Result<JobOutput> Toolkits::run(const Tenant& tenant, const Fingerprint& toolkit, worker::Job job,
                                const HeaderSource& headers,
                                const worker::Channel::Patience& is_wanted) {
  for (bool is_last_try = false;; is_last_try = true) {
    const auto worker = living_template(toolkit);
    if (!worker) return worker.error();
    auto ending = precompiler_.run(*worker, tenant, job, headers, is_wanted);
    if (auto* reply = std::get_if<worker::Reply>(&ending)) return std::move(reply->output);

    activity_.worker_died();
    const auto& death = std::get<JobDeath>(ending);
    if (!death.from_outside || is_last_try) return death.error;
    spdlog::warn("running a job again: {}", death.error.message);
  }
}

Result<Toolkits::Entry> Toolkits::launch(const std::string& path) const {
  const auto files = path.empty() ? find_default_toolkit(settings_.program) : find_toolkit(path);
  if (!files) return files.error();
  auto worker = WorkerTemplate::start(*files, settings_);
  if (!worker) return worker.error();

  const protocol::ToolkitInfo& info = (*worker)->info();
  const std::string name = concat("CUDA ", to_string(info.version), " in ", quote(info.directory));
  spdlog::info("loaded {}", name);
  for (const std::string& problem : info.problems) spdlog::warn("{}: {}", name, problem);
  for (const std::string& gap : info.sandbox_gaps) spdlog::warn("the sandbox is weaker: {}", gap);
  return Entry{path, *std::move(worker)};
}

/// The entry takes the place of any that has its path.
void Toolkits::enlist(Entry entry) {
  const std::scoped_lock lock{mutex_};
  std::erase_if(entries_, [&](const Entry& old) { return old.path == entry.path; });
  entries_.push_back(std::move(entry));
  std::vector<protocol::ToolkitInfo> infos;
  infos.reserve(entries_.size());
  for (const Entry& each : entries_) infos.push_back(each.worker->info());
  std::ranges::stable_sort(infos, std::greater{}, &protocol::ToolkitInfo::version);
  list_ = std::make_shared<const std::vector<protocol::ToolkitInfo>>(std::move(infos));
  ++generation_;
}

std::optional<Toolkits::Entry> Toolkits::entry_of(const Fingerprint& toolkit) const {
  const std::scoped_lock lock{mutex_};
  for (const Entry& entry : entries_) {
    if (entry.worker->info().fingerprint == toolkit) return entry;
  }
  return std::nullopt;
}

Result<std::shared_ptr<WorkerTemplate>> Toolkits::living_template(const Fingerprint& toolkit) {
  if (auto entry = entry_of(toolkit); entry && entry->worker->is_alive()) return entry->worker;

  const std::scoped_lock launching{launching_};
  if (const auto entry = entry_of(toolkit); entry && !entry->worker->is_alive()) {
    auto successor = launch(entry->path);
    if (!successor) return Error{.message = successor.error().message};
    enlist(*std::move(successor));
  }
  if (auto entry = entry_of(toolkit)) return entry->worker;
  // The job's key is for the old build. A new request gets a key for the new one.
  return Error{ErrorCode::busy, "the toolkit was replaced while the job waited; try again"};
}

}  // namespace kiln
