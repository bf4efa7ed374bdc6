#pragma once

#include "cache/sets/working_sets.hpp"
#include "service/replay/guessed_files.hpp"
#include "service/replay/replay_order.hpp"
#include "service/resolve/round.hpp"
#include "service/schedule/scheduler.hpp"
#include "service/tiers/store_writer.hpp"

namespace kiln {

/// Compiles a working set's requests ahead of their program, once one of them has missed.
///
/// A guess is an ordinary job, stored under its own key and read set, so a wrong one serves nobody.
/// Its files are those that the service has already, and no client is asked for any. Safe to share
/// between threads, and no call blocks.
class Replayer {
 public:
  /// All must outlive this.
  Replayer(unsigned workers, WorkingSets& sets, Tiers& tiers, StoreWriter& writer,
           Scheduler& scheduler, Activity& activity)
      : workers_{workers},
        sets_{sets},
        tiers_{tiers},
        writer_{writer},
        scheduler_{scheduler},
        activity_{activity} {}
  /// Closes the scheduler, whose threads run the guesses.
  ~Replayer();

  /// Stores what a later replay of the round needs. `reads` is its encoded read set.
  void remember(const Round& round, std::string reads);
  /// For a round with a remembered request, once its lookup has given a hit or a miss.
  void note_request(const Round& round, bool is_miss);
  /// For the same round, once it has a result. One that needed no job of its own used its guess.
  void note_answer(const Round& round, bool had_own_job);
  /// The set's next miss belongs to a new run.
  void note_program_start(const Tenant& tenant, const std::string& set);

 private:
  using SetKey = Digest<struct OfReplayedSet>;
  struct Replay;
  using ReplayPtr = std::shared_ptr<Replay>;
  using ReplaysByTarget = std::map<std::string, ReplayPtr>;
  enum class Attempt : std::uint8_t { ran, not_needed, gave_way, lacks_files };

  void learn_from_miss(const ReplayPtr& replay, const BlobDigest& request,
                       const std::shared_ptr<const FileTable>& files);
  /// Needs `mutex_`.
  void offer_turns(const ReplayPtr& replay);
  void take_turn(const ReplayPtr& replay);
  Attempt attempt(Replay& replay, const ReplayOrder::Guess& guess);
  /// From either tier.
  std::optional<std::string> blob(const RequestBlobs& blobs, const BlobDigest& digest);

  const unsigned workers_;
  WorkingSets& sets_;
  Tiers& tiers_;
  StoreWriter& writer_;
  Scheduler& scheduler_;
  Activity& activity_;

  std::mutex mutex_;  // Also guards the replays themselves.
  /// A run is over when its set has had no request for a minute.
  LruCache<SetKey, ReplaysByTarget> replays_{64, std::chrono::minutes{1}};
  boost::asio::thread_pool learner_{1};
};

}  // namespace kiln
