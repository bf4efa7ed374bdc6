#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "service/activity.hpp"
#include "service/precompiler.hpp"
#include "service/worker_template.hpp"

namespace kiln {

/// The toolkits that the service runs, each with a template that is started again if it dies. Safe
/// to share between threads. Only `list` and `generation` never block.
class Toolkits {
 public:
  using List = std::shared_ptr<const std::vector<protocol::ToolkitInfo>>;

  Toolkits(WorkerSettings settings, Activity& activity)
      : settings_{std::move(settings)},
        activity_{activity},
        precompiler_{settings_.pch_memory, activity} {}

  /// Starts those that the settings name, side by side, or else the default one.
  Result<void> start();
  /// Starts one more, unless it is running already.
  Result<protocol::ToolkitInfo> adopt(const std::string& path);

  /// Newest first.
  List list() const;
  /// Changes whenever the list does.
  std::uint64_t generation() const { return generation_; }

  /// Runs the job, and once more if something other than the job killed it.
  Result<JobOutput> run(const Tenant& tenant, const Fingerprint& toolkit, worker::Job job,
                        const HeaderSource& headers, const worker::Channel::Patience& is_wanted);

 private:
  struct Entry {
    std::string path;  ///< As it was named. Empty for the default.
    std::shared_ptr<WorkerTemplate> worker;
  };

  Result<Entry> launch(const std::string& path) const;
  void enlist(Entry entry);
  std::optional<Entry> entry_of(const Fingerprint& toolkit) const;
  Result<std::shared_ptr<WorkerTemplate>> living_template(const Fingerprint& toolkit);

  const WorkerSettings settings_;
  Activity& activity_;
  std::mutex launching_;      // Held for as long as a template takes to start.
  mutable std::mutex mutex_;  // Guards the two lists.
  std::vector<Entry> entries_;
  List list_;
  std::atomic<std::uint64_t> generation_ = 0;
  Precompiler precompiler_;
};

}  // namespace kiln
