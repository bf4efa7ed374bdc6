#pragma once

#include <deque>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>

#include "cache/sets/set_index.hpp"

namespace kiln {

/// Which of a set's requests to guess at next, for one run of a program. Requests are named by
/// `SetMember::request`.
class ReplayOrder {
 public:
  struct Guess {
    BlobDigest request;
    BlobDigest reads;        ///< What it read before.
    bool is_repeat = false;  ///< An earlier guess at the request is still unused.
  };

  /// So many guesses may go unused, and one more for each that was used.
  explicit ReplayOrder(std::size_t allowance) : allowance_{allowance} {}

  /// Lines up the requests that went with `missed` before, in their order from there on. `members`
  /// has the newest first. False if `missed` is not among them.
  bool start(std::span<const SetMember> members, const BlobDigest& missed, std::string_view target);
  /// Lines all of them up again, from `missed` on, since an edit may have made earlier guesses
  /// wrong.
  void start_over(const BlobDigest& missed);
  /// What a request of those read before.
  std::optional<BlobDigest> reads_of(const BlobDigest& request) const;

  /// True if the request was guessed.
  bool note_request(const BlobDigest& request);

  /// How many more guesses may start now, at most.
  std::size_t available() const;
  std::optional<Guess> next();
  void note_run(const Guess& guess);
  // These take back a guess that has not run.
  void drop(const Guess& guess);
  void retry(const Guess& guess);
  /// It waits for `resume` with its reads, since the service lacks some of its files.
  void set_aside(const Guess& guess);
  void resume(const BlobDigest& reads);

 private:
  std::size_t allowance_;
  std::unordered_map<BlobDigest, BlobDigest> reads_;
  std::vector<Guess> lined_up_;
  std::deque<Guess> waiting_;
  std::unordered_map<BlobDigest, std::vector<Guess>> set_aside_;
  std::set<BlobDigest> unused_;
  std::set<BlobDigest> requested_;
};

}  // namespace kiln
