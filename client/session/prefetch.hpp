#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "client/transport/connection.hpp"
#include "core/protocol/working_set.hpp"
#include "core/source/file_table.hpp"

namespace kiln {

/// The results of a working set, fetched in one request when the first of them is wanted. If that
/// request fails, each is asked for as usual. Safe to share between threads.
class Prefetch {
 public:
  /// Whether a fresh compile of the caller's files would see the same at every lookup.
  using Check = std::function<bool(const ReadSet&)>;

  /// `connection` must outlive this.
  Prefetch(Connection& connection, std::string set)
      : connection_{connection}, set_{std::move(set)} {}

  /// An answer to these inputs whose read set passes the check. Each is given once, so that whoever
  /// asks again, say for an evicted handle, reaches the service. Its bytes are not yet verified.
  std::optional<protocol::Answer> take(const InputsDigest& inputs, const Check& agrees);
  /// Has the next `take` fetch the set anew.
  void forget();

 private:
  using Clock = std::chrono::steady_clock;

  struct Candidate {
    std::shared_ptr<const std::string> reads;  ///< Encoded: most are never looked at.
    protocol::Answer answer;
  };
  using Candidates = std::vector<Candidate>;

  Candidates take_all(const InputsDigest& inputs);
  void fetch();

  Connection& connection_;
  const std::string set_;
  std::mutex mutex_;  // Held while fetching, since whoever waits wants the same reply.
  std::optional<Clock::time_point> fetched_;
  std::unordered_map<InputsDigest, Candidates> results_;
};

}  // namespace kiln
