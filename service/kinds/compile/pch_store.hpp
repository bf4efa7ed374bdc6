#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <thread>

#include "service/kinds/compile/pch_demand.hpp"
#include "service/pool/fork_server.hpp"

namespace kiln {

struct PrecompiledHeader {
  /// A descriptor with an offset of its own, which one from `dup` would share with other jobs.
  Descriptor open() const;

  PchKey key;
  PrefixKey prefix;
  std::uint32_t lines = 0;
  Descriptor file;  ///< In memory, and sealed.
  PchPlan plan;
  mutable std::atomic<bool> is_unused_guess = false;
  mutable std::atomic<bool> has_given_code = false;
  mutable std::atomic<bool> has_given_error = false;
};

/// Keeps precompiled headers, and one spare child that has read the latest of them, within a bound
/// on their memory. Safe to share between threads.
class PchStore {
 public:
  using Header = std::shared_ptr<const PrecompiledHeader>;

  explicit PchStore(std::uint64_t memory_bytes);

  /// The header is dropped when its fork server ends.
  void put(const Header& header, const std::shared_ptr<ForkServer>& server);
  Header find(const PchKey& key) { return headers_.find(key).value_or(nullptr); }
  void erase(const PchKey& key) { headers_.erase(key); }

  /// Has a child read the header now, in place of the child before, if its copy fits.
  void prepare_child(const Header& header, ForkServer& server);
  std::optional<ForkServer::Child> take_child(const Header& header);

 private:
  using Clock = std::chrono::steady_clock;

  struct PreparedChild {
    std::weak_ptr<const PrecompiledHeader> header;
    ForkServer::Child child;
    Clock::time_point since = Clock::now();
  };

  void sweep();

  LruCache<PchKey, Header> headers_;
  std::mutex mutex_;  // Guards the next two.
  std::vector<std::pair<std::weak_ptr<const PrecompiledHeader>, std::weak_ptr<ForkServer>>> owners_;
  std::optional<PreparedChild> prepared_;
  std::jthread sweeper_;  // Last, so that it ends first.
};

}  // namespace kiln
