#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "service/pool/fork_server.hpp"
#include "service/toolkits/toolkit_watch.hpp"

namespace kiln {

/// The registry of loaded toolkits. Each has a fork server, which is started again if it dies or
/// the toolkit's files change. Safe to share between threads. The `const` calls never block.
class Toolkits {
 public:
  using List = std::shared_ptr<const std::vector<protocol::ToolkitInfo>>;
  using Filter = std::function<bool(const std::string& path, const protocol::ToolkitInfo&)>;

  explicit Toolkits(WorkerSettings settings) : settings_{std::move(settings)} {}

  /// Loads the toolkits that the settings name, or else the default one. A private service starts
  /// with none, since its callers name theirs. Fails if one does not work.
  Result<void> start();
  /// Replaces the loaded toolkits with these. If one of them fails, nothing changes.
  Result<void> replace_all(const std::vector<std::string>& paths);
  /// Loads one more toolkit, if it is not loaded yet. It is unloaded when it has been idle.
  Result<protocol::ToolkitInfo> load_for_caller(const std::string& path);
  bool is_loading() const { return is_loading_; }
  /// The toolkits that pass the filter, newest first. They now count as in use. Never blocks.
  List use(const Filter& filter);

  /// Whether `refresh` has to come before the next request is answered.
  bool may_be_stale() const { return watch_.has_seen_change() || is_catching_up_; }
  /// Reloads the toolkits whose files have changed.
  void refresh();

  /// Newest first.
  List list() const;
  /// The paths that `replace_all` was last given. One that has only nvcc is not in the list.
  std::vector<std::string> named_paths() const;

  /// Null if the toolkit has been replaced or unloaded.
  std::shared_ptr<ForkServer> fork_server_of(const Fingerprint& toolkit) const;
  /// The same, started again first if it has died.
  Result<std::shared_ptr<ForkServer>> running_fork_server(const Fingerprint& toolkit);

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    std::string path;  ///< As it was named.
    std::shared_ptr<ForkServer> server;
    ToolkitWatch::Stamp stamp;                        ///< From before the server read the files.
    std::optional<ToolkitWatch::Stamp> failed_stamp;  ///< Of files that could not be loaded.
    Clock::time_point last_used = Clock::now();
  };

  Result<Entry> launch(const std::string& path);
  void insert(Entry entry);
  void rebuild_list();
  List list_of(const Filter& filter) const;
  void unload_idle();
  std::vector<Entry> entries() const;
  std::optional<Entry> entry_of(const Fingerprint& toolkit) const;
  void reload_changed();
  void check_at_intervals(const std::stop_token& stop);

  const WorkerSettings settings_;
  std::mutex launching_;      // Held for as long as a fork server takes to start.
  mutable std::mutex mutex_;  // Guards the next three.
  std::vector<Entry> entries_;
  std::vector<std::string> named_paths_;
  List list_ = std::make_shared<List::element_type>();
  std::atomic<bool> is_loading_ = false;
  ToolkitWatch watch_;
  std::atomic<bool> is_catching_up_ = false;  // From `forget_changes` until the reload ends.
  std::jthread watcher_;                      // Last, so that it ends first.
};

}  // namespace kiln
