#include "service/toolkits/toolkits.hpp"

#include <spdlog/spdlog.h>

#include <filesystem>
#include <future>

#include "core/base/sleep.hpp"
#include "core/base/text.hpp"
#include "core/base/try.hpp"
#include "core/system/restrictions.hpp"
#include "core/toolkit/installs.hpp"
#include "core/toolkit/toolkit_places.hpp"
#include "service/toolkits/toolkit_search.hpp"

namespace kiln {
namespace {

Result<worker::ToolkitFiles> find(const std::string& path) try {
  return find_toolkit(path);
} catch (const std::filesystem::filesystem_error& error) {  // The toolkit is being changed.
  return Error{ErrorCode::no_toolkit, printable(error.what())};
}

}  // namespace

Result<void> Toolkits::start() {
  std::vector<std::string> paths = settings_.toolkits;
  if (paths.empty() && settings_.toolkit_source == ToolkitSource::service) {
    // Chosen once, so that no other compiler steps in while this one is being reinstalled.
    const auto path = first_toolkit_in(ToolkitPlaces::from_environment(settings_.program).usual,
                                       [](const std::string&) { return false; });
    if (!path) return path.error();
    paths.push_back(*path);
  }
  KILN_TRY(replace_all(paths));
  if (!watch_.is_complete()) {
    spdlog::warn("inotify is at its limit, so an edit to a toolkit can go unseen for a second");
  }
  watcher_ = std::jthread{[this](const std::stop_token& stop) { check_at_intervals(stop); }};
  return {};
}

Result<void> Toolkits::replace_all(const std::vector<std::string>& paths) {
  const std::scoped_lock launching{launching_};
  std::vector<Entry> before = entries();  // Their fork servers end after `mutex_` is released.
  std::vector<std::future<Result<Entry>>> launches;
  launches.reserve(paths.size());
  for (const std::string& path : paths) {
    const bool has_only_nvcc = !find(path) && !find_programs(path, "cicc").empty();
    if (has_only_nvcc) continue;  // Steps need no fork server.
    launches.push_back(std::async(std::launch::async, [&]() -> Result<Entry> {
      const auto running = std::ranges::find(before, path, &Entry::path);
      return running == before.end() ? launch(path) : *running;
    }));
  }
  std::vector<Entry> chosen;
  for (auto& launched : launches) {
    auto entry = KILN_TRY(launched.get());
    if (std::ranges::count(chosen, entry.path, &Entry::path) == 0) chosen.push_back(entry);
  }
  const std::scoped_lock lock{mutex_};
  entries_ = std::move(chosen);
  named_paths_ = paths;
  rebuild_list();
  return {};
}

Result<protocol::ToolkitInfo> Toolkits::load_for_caller(const std::string& path) {
  const std::scoped_lock launching{launching_};
  const auto filter = [&](const std::string& named, const auto&) { return named == path; };
  if (!use(filter)->empty()) {
    reload_changed();  // The path may hold another build by now.
    return use(filter)->front();
  }
  is_loading_ = true;
  auto entry = launch(path);
  is_loading_ = false;
  if (!entry) return entry.error();
  // One fork server serves all copies of a toolkit.
  if (const auto twin = entry_of(entry->server->info().fingerprint)) entry->server = twin->server;
  insert(*entry);
  return entry->server->info();
}

Toolkits::List Toolkits::use(const Filter& filter) {
  const std::scoped_lock lock{mutex_};
  for (Entry& entry : entries_) {
    if (filter(entry.path, entry.server->info())) entry.last_used = Clock::now();
  }
  return list_of(filter);
}

void Toolkits::unload_idle() {
  const auto is_kept = [&, now = Clock::now()](const Entry& entry) {
    return contains(settings_.toolkits, entry.path) ||
           now - entry.last_used < settings_.toolkit_idle;
  };
  std::vector<Entry> idle;  // Their fork servers end after the lock is released.
  const std::scoped_lock lock{mutex_};
  const auto rest = std::ranges::stable_partition(entries_, is_kept);
  if (rest.empty()) return;
  std::ranges::move(rest, std::back_inserter(idle));
  entries_.erase(rest.begin(), rest.end());
  for (const Entry& entry : idle) spdlog::info("unloaded {}, which is idle", quote(entry.path));
  rebuild_list();
}

void Toolkits::refresh() {
  if (!may_be_stale()) return;
  const std::scoped_lock launching{launching_};
  if (watch_.has_seen_change()) reload_changed();
}

/// Needs `launching_`.
void Toolkits::reload_changed() {
  if (watch_.has_seen_change()) {
    is_catching_up_ = true;
    watch_.forget_changes();
  }
  for (Entry& entry : entries()) {
    const auto files = find(entry.path);
    const ToolkitWatch::Stamp stamp =
        files ? watch_.stamp_and_watch(entry.path, *files) : ToolkitWatch::Stamp{};
    if (stamp == entry.stamp) continue;
    // Files that failed to load are tried again, but requests do not wait for those retries.
    const bool is_retry = stamp == entry.failed_stamp;
    if (!is_retry) is_catching_up_ = true;
    if (const auto successor = launch(entry.path)) {
      // With equal contents, the old fork server's precompiled headers are worth keeping.
      if (successor->server->info().fingerprint != entry.server->info().fingerprint) {
        entry.server = successor->server;
      }
      entry.stamp = successor->stamp;
      entry.failed_stamp.reset();
    } else {
      if (is_retry) continue;
      spdlog::warn("a toolkit has changed, and stays as it was: {}", successor.error().message);
      entry.failed_stamp = stamp;
    }
    insert(std::move(entry));
  }
  is_catching_up_ = false;
}

void Toolkits::check_at_intervals(const std::stop_token& stop) {
  using namespace std::chrono_literals;
  const auto interval = [&] {
    return std::min<std::chrono::milliseconds>(watch_.is_complete() ? 10s : 1s,
                                               settings_.toolkit_idle);
  };
  while (sleep_unless_stopped(interval(), stop)) {
    const std::scoped_lock launching{launching_};
    if (settings_.toolkit_source == ToolkitSource::callers) unload_idle();
    reload_changed();
  }
}

Toolkits::List Toolkits::list() const {
  const std::scoped_lock lock{mutex_};
  return list_;
}

std::vector<std::string> Toolkits::named_paths() const {
  const std::scoped_lock lock{mutex_};
  return named_paths_;
}

std::shared_ptr<ForkServer> Toolkits::fork_server_of(const Fingerprint& toolkit) const {
  const auto entry = entry_of(toolkit);
  return entry ? entry->server : nullptr;
}

Result<Toolkits::Entry> Toolkits::launch(const std::string& path) try {
  const auto files = KILN_TRY(find(path));
  const ToolkitWatch::Stamp stamp = watch_.stamp_and_watch(path, files);
  auto server = ForkServer::start(files, settings_);
  if (!server) return Error{server.error().code, server.error().message + file_size_advice()};

  const protocol::ToolkitInfo& info = (*server)->info();
  const std::string name =
      fmt::format("CUDA {} in {}", to_string(info.version), quote(info.directory));
  spdlog::info("loaded {}", name);
  for (const std::string& problem : info.problems) spdlog::warn("{}: {}", name, problem);
  for (const std::string& gap : info.sandbox_gaps) spdlog::warn("the sandbox is weaker: {}", gap);
  return Entry{path, *std::move(server), stamp};
} catch (const std::system_error& error) {  // Such as a lack of descriptors.
  return Error{.message = printable(error.what())};
}

/// The entry takes the place of any that has its path.
void Toolkits::insert(Entry entry) {
  const std::scoped_lock lock{mutex_};
  const auto old = std::ranges::find(entries_, entry.path, &Entry::path);
  (old == entries_.end() ? entries_.emplace_back() : *old) = std::move(entry);
  rebuild_list();
}

/// Needs `mutex_`.
void Toolkits::rebuild_list() {
  list_ = list_of([](const auto&...) { return true; });
}

/// Needs `mutex_`.
Toolkits::List Toolkits::list_of(const Filter& filter) const {
  using protocol::ToolkitInfo;
  std::vector<ToolkitInfo> infos;
  for (const Entry& entry : entries_) {
    const ToolkitInfo& info = entry.server->info();
    const bool is_new = std::ranges::count(infos, info.fingerprint, &ToolkitInfo::fingerprint) == 0;
    if (is_new && filter(entry.path, info)) infos.push_back(info);
  }
  std::ranges::stable_sort(infos, std::greater{}, &ToolkitInfo::version);
  return std::make_shared<const std::vector<ToolkitInfo>>(std::move(infos));
}

std::vector<Toolkits::Entry> Toolkits::entries() const {
  const std::scoped_lock lock{mutex_};
  return entries_;
}

std::optional<Toolkits::Entry> Toolkits::entry_of(const Fingerprint& toolkit) const {
  const std::scoped_lock lock{mutex_};
  for (const Entry& entry : entries_) {
    if (entry.server->info().fingerprint == toolkit) return entry;
  }
  return std::nullopt;
}

Result<std::shared_ptr<ForkServer>> Toolkits::running_fork_server(const Fingerprint& toolkit) {
  if (auto entry = entry_of(toolkit); entry && entry->server->is_alive()) return entry->server;

  const std::scoped_lock launching{launching_};
  if (const auto entry = entry_of(toolkit); entry && !entry->server->is_alive()) {
    auto successor = launch(entry->path);
    if (!successor) return Error{.message = successor.error().message};
    insert(*std::move(successor));
  }
  if (auto entry = entry_of(toolkit)) return entry->server;
  // The job's key is for the old build. A new request gets a key for the new one.
  return Error{ErrorCode::busy, "the toolkit was replaced while the job waited; try again"};
}

}  // namespace kiln
