#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <thread>

#include "cache/store/retirements.hpp"
#include "compiler/prefixes.hpp"
#include "core/base/lru_cache.hpp"
#include "service/metrics/activity.hpp"
#include "service/pool/fork_server.hpp"

namespace kiln {

/// Starts compiles from precompiled headers, and makes one in the background when a prefix
/// repeats. A header only ever saves time: whatever goes wrong with one, the job runs plainly.
/// Safe to share between threads.
class Precompiler {
 public:
  struct Ending {
    JobEnding ending;  ///< The outcome of a job that started from a header names its prefix.
    bool is_first_use = false;  ///< The first code from that header, or the first error.
  };

  /// Headers are files in memory, of `memory_bytes` in all. The other two must outlive this.
  Precompiler(std::uint64_t memory_bytes, const Retirements& retirements, Activity& activity)
      : is_enabled_{memory_bytes > 0},
        retirements_{retirements},
        activity_{activity},
        headers_{memory_bytes} {}

  /// As `ForkServer::run`, but a copy of `source` may be used after the call.
  /// The job is changed meanwhile, to save a copy of it.
  Ending run(const std::shared_ptr<ForkServer>& worker, const Tenant& tenant, worker::Job& job,
             const HeaderSource& source, const worker::Channel::Patience& is_wanted);
  /// Frees the headers of templates that have ended.
  void drop_orphans();

 private:
  /// A prefix for one template, whose children alone can use a header.
  using HeaderKey = Digest<struct OfHeader>;

  struct Header {
    HeaderKey key;
    PrefixKey prefix;
    Descriptor file;  ///< Sealed.
    PchPlan use;
    mutable std::atomic<bool> has_given_code = false;
    mutable std::atomic<bool> has_given_error = false;
  };

  /// A header may fail, go stale or be evicted unused. So each one that is made doubles the
  /// repeats that its prefix needs for the next, until one is of use.
  struct Demand {
    std::uint64_t seen = 0;
    std::uint64_t needed = 2;
  };

  static HeaderKey key_of(const ForkServer& worker, const PrefixKey& prefix);
  std::shared_ptr<const Header> choose(const std::shared_ptr<ForkServer>& worker,
                                       const Tenant& tenant, const CompileJob& job,
                                       const HeaderSource& source);
  void note_demand(const std::shared_ptr<ForkServer>& worker, const CompileJob& job,
                   const HeaderSource& source, std::span<const Prefix> prefixes);
  void make(const std::shared_ptr<ForkServer>& worker, const PrefixKey& prefix,
            std::vector<CompileJob> jobs, const HeaderSource& source, const std::stop_token& stop);

  const bool is_enabled_;
  const Retirements& retirements_;
  Activity& activity_;
  LruCache<HeaderKey, std::shared_ptr<const Header>> headers_;
  LruCache<HeaderKey, Demand> demands_{8192};
  /// Each header with the template that alone can use it.
  std::vector<std::pair<std::weak_ptr<const Header>, std::weak_ptr<ForkServer>>> made_;
  std::mutex made_mutex_;
  std::mutex mutex_;  // Guards the maker, and makes counting a demand one step.
  std::atomic<bool> is_making_ = false;
  std::jthread maker_;  // Last, so that it ends first.
};

}  // namespace kiln
