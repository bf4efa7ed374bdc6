#pragma once

#include <condition_variable>

#include "cache/store/retirements.hpp"
#include "compiler/prefixes.hpp"
#include "service/kinds/compile/pch_store.hpp"
#include "service/kinds/job_runner.hpp"

namespace kiln {

/// Starts compiles from precompiled headers, and makes those in the background, one at a time. A
/// header only ever saves time: whatever goes wrong with one, the job runs plainly. Safe to share
/// between threads.
class Precompiler {
 public:
  explicit Precompiler(const RunnerSetup& setup);

  /// As `ForkServer::run` for a compile, but `source` must own what it refers to, since a
  /// background thread keeps a copy. If the job started from a header, its outcome names that
  /// header's prefix.
  JobRun run(const std::shared_ptr<ForkServer>& server, const Task& task, worker::Job& job,
             const HeaderSource& source, const worker::KeepWaiting& is_wanted);
  /// What `run` would start from now.
  PrecompiledHeaderUse foresee(const ForkServer& server, const Task& task, const CompileJob& job);

 private:
  using Clock = std::chrono::steady_clock;

  struct Choice {
    PchStore::Header header;      ///< Of the longest prefix that fits the job, or null.
    std::vector<Prefix> lacking;  ///< Longer ones, that could have a header.
    std::string reason;           ///< Why the longest of all is not taken.

    PrecompiledHeaderUse use() const {
      return {header != nullptr, header ? header->lines : 0, reason};
    }
  };
  struct Making {
    PchKey key;
    bool is_guess = false;
    Clock::time_point started = Clock::now();
  };

  Choice choose(const ForkServer& server, const Task& task, const CompileJob& job);
  JobRun run_from(const Choice& choice, ForkServer& server, const Task& task, worker::Job& job,
                  const HeaderSource& source, const worker::KeepWaiting& is_wanted);
  void stop_guess_at(const PchKey& key);
  std::string why_lacking(const PchKey& key);
  /// True if a header that the job lacks was being made, and is now done or declined.
  bool wait_for_maker(const ForkServer& server, const Choice& choice,
                      const worker::KeepWaiting& is_wanted);
  void note_demand(const std::shared_ptr<ForkServer>& server, const CompileJob& job,
                   const HeaderSource& source, std::span<const Prefix> lacking);
  void keep(const std::shared_ptr<ForkServer>& server, const PchKey& key,
            const Result<PchStore::Header>& made);

  const bool is_enabled_;
  const Retirements& retirements_;
  const JobQueue& queue_;
  Activity& activity_;
  PchStore store_;

  std::mutex mutex_;  // Guards the rest.
  PchDemand demand_;
  std::optional<Making> making_;
  std::condition_variable making_ended_;
  std::jthread maker_;  // Last, so that it ends first.
};

}  // namespace kiln
