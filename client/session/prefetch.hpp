#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "client/session/turns.hpp"
#include "client/transport/connection.hpp"
#include "core/protocol/working_set.hpp"
#include "core/source/file_table.hpp"

namespace kiln {

/// The results of a working set, fetched in one request at the first `take`, as KILN_SET promises.
/// If that request fails, each result is asked for as usual. Safe to share between threads.
class Prefetch {
 public:
  /// Whether a fresh compile of the caller's files would see the same at every lookup. It may add
  /// to the answer.
  using Check = std::function<bool(const ReadSet&, protocol::Answer&)>;

  /// `connection` must outlive this.
  Prefetch(Connection& connection, std::string set)
      : connection_{connection}, set_{std::move(set)} {}

  /// An unverified answer whose read set passes the check. Each answer is given once, so that a
  /// second request, say for an evicted handle, reaches the service. Nothing if the thread's call
  /// has to end.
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
  bool is_due();
  void fetch();

  Connection& connection_;
  const std::string set_;
  Turns<std::string> fetching_;
  std::mutex mutex_;
  bool has_outlasted_a_call_ = false;
  std::optional<Clock::time_point> expires_;
  std::unordered_map<InputsDigest, Candidates> results_;
};

}  // namespace kiln
