#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <thread>

#include "cache/store/retirements.hpp"
#include "compiler/prefixes.hpp"
#include "core/base/lru_cache.hpp"
#include "service/kinds/job_runner.hpp"

namespace kiln {

/// Starts compiles from precompiled headers, and makes one in the background when a prefix
/// repeats. A header only ever saves time: whatever goes wrong with one, the job runs plainly.
/// Safe to share between threads.
class Precompiler {
 public:
  /// Headers are files in memory, of `memory_bytes` in all. The other two must outlive this.
  Precompiler(std::uint64_t memory_bytes, const Retirements& retirements, Activity& activity);

  /// As `ForkServer::run` for a compile, but `source` must own what it refers to, since a
  /// background thread keeps a copy. If the job started from a header, its outcome names that
  /// header's prefix.
  JobRun run(const std::shared_ptr<ForkServer>& server, const Tenant& tenant, worker::Job& job,
             const HeaderSource& source, const worker::KeepWaiting& is_wanted);

 private:
  /// A prefix and a fork server, since only that server's children can use the header.
  using PchKey = Digest<struct OfPch>;

  struct PrecompiledHeader {
    PchKey key;
    PrefixKey prefix;
    Descriptor file;  ///< Sealed.
    PchPlan plan;
    mutable std::atomic<bool> has_given_code = false;
    mutable std::atomic<bool> has_given_error = false;
  };

  /// A header may fail, go stale or be evicted unused. So a prefix must be seen 2 times before
  /// its first header is made, 4 more before its second, and so on, until a header is used.
  struct Demand {
    std::uint64_t seen = 0;
    std::uint64_t needed = 2;
  };

  static PchKey key_of(const ForkServer& server, const PrefixKey& prefix);
  std::shared_ptr<const PrecompiledHeader> choose(const std::shared_ptr<ForkServer>& server,
                                                  const Tenant& tenant, const CompileJob& job,
                                                  const HeaderSource& source);
  void note_demand(const std::shared_ptr<ForkServer>& server, const CompileJob& job,
                   const HeaderSource& source, std::span<const Prefix> prefixes);
  void make(const std::shared_ptr<ForkServer>& server, const PrefixKey& prefix,
            std::vector<CompileJob> jobs, const HeaderSource& source, const std::stop_token& stop);
  /// Frees the headers of fork servers that have ended.
  void drop_orphans();

  const bool is_enabled_;
  const Retirements& retirements_;
  Activity& activity_;
  LruCache<PchKey, std::shared_ptr<const PrecompiledHeader>> precompiled_;
  LruCache<PchKey, Demand> demands_{8192};
  /// Each header with the fork server that it was made for.
  std::vector<std::pair<std::weak_ptr<const PrecompiledHeader>, std::weak_ptr<ForkServer>>> made_;
  std::mutex made_mutex_;
  std::mutex mutex_;  // Guards the maker, and makes counting a demand one step.
  std::atomic<bool> is_making_ = false;
  // Last, so that they end first.
  std::jthread maker_;
  std::jthread sweeper_;
};

}  // namespace kiln
