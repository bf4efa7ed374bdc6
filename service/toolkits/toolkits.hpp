#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "service/kinds/compile/precompiler.hpp"
#include "service/metrics/activity.hpp"
#include "service/pool/fork_server.hpp"
#include "service/toolkits/toolkit_watch.hpp"

namespace kiln {

/// The toolkits that the service runs, each with a template that is started again if it dies or its
/// files change. Safe to share between threads. The `const` calls never block.
class Toolkits {
 public:
  using List = std::shared_ptr<const std::vector<protocol::ToolkitInfo>>;
  using Filter = std::function<bool(const std::string& path, const protocol::ToolkitInfo&)>;
  enum class Shortcuts : std::uint8_t { allowed, forbidden };

  struct Finished {
    JobOutput output;
    bool is_first_use = false;  ///< As in `Precompiler::Ending`.
  };

  /// The last two must outlive this.
  Toolkits(WorkerSettings settings, const Retirements& retirements, Activity& activity)
      : settings_{std::move(settings)},
        activity_{activity},
        precompiler_{settings_.pch_memory, retirements, activity} {}

  /// Starts those that the settings name, side by side, or else the default one, unless
  /// callers bring theirs.
  Result<void> start();
  /// Runs these from now on, and no others. If one of them fails, nothing changes.
  Result<void> choose(const std::vector<std::string>& paths);
  /// Starts one more, unless it is running already. It stays for as long as it is used.
  Result<protocol::ToolkitInfo> adopt(const std::string& path);
  bool is_adopting() const { return is_adopting_; }
  /// Those that are meant, newest first. Never blocks.
  List use(const Filter& is_meant);

  /// Whether `refresh` has to come before the next request is answered.
  bool may_be_stale() const { return watch_.has_seen_change() || is_catching_up_; }
  /// Loads those again whose files have changed.
  void refresh();

  /// Newest first.
  List list() const;

  /// Runs the job, and once more if something other than the job killed it.
  Result<Finished> run(const Tenant& tenant, const Fingerprint& toolkit, worker::Job& job,
                       const HeaderSource& headers, const worker::Channel::Patience& is_wanted,
                       Shortcuts shortcuts);
  /// The template for jobs that are no caller's. Null if the toolkit has been replaced.
  std::shared_ptr<ForkServer> template_of(const Fingerprint& toolkit) const;
  /// The same, started again first if it has died.
  Result<std::shared_ptr<ForkServer>> living_template(const Fingerprint& toolkit);

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    std::string path;  ///< As it was named.
    std::shared_ptr<ForkServer> worker;
    ToolkitWatch::Stamp stamp;                        ///< From before the worker read the files.
    std::optional<ToolkitWatch::Stamp> failed_stamp;  ///< Of files that could not be loaded.
    Clock::time_point last_used = Clock::now();
  };

  Result<Entry> launch(const std::string& path);
  void enlist(Entry entry);
  void publish();
  List list_of(const Filter& is_meant) const;
  void unload_idle();
  std::vector<Entry> entries() const;
  std::optional<Entry> entry_of(const Fingerprint& toolkit) const;
  void reload_changed();
  void look_at_intervals(const std::stop_token& stop);

  const WorkerSettings settings_;
  Activity& activity_;
  std::mutex launching_;      // Held for as long as a template takes to start.
  mutable std::mutex mutex_;  // Guards the two lists.
  std::vector<Entry> entries_;
  List list_ = std::make_shared<List::element_type>();
  std::atomic<bool> is_adopting_ = false;
  ToolkitWatch watch_;
  std::atomic<bool> is_catching_up_ = false;  // With changes that the watch has forgotten.
  Precompiler precompiler_;
  std::jthread looker_;  // Last, so that it ends first.
};

}  // namespace kiln
