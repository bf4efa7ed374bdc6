#include "service/replay/replayer.hpp"

#include <spdlog/spdlog.h>

#include <boost/asio/post.hpp>

#include "core/base/codec.hpp"

namespace kiln {
namespace {

constexpr std::size_t most_targets = 16;
constexpr std::size_t most_sightings = 8;
constexpr std::size_t most_edits = 16;  // Each has the whole set looked up again.

template <class Key>
Key key_of(const Tenant& tenant, const std::string& set) {
  return KeyBuilder{}.add("tenant", tenant.name).add("set", set).finish<Key>();
}

/// A fault in a guess concerns no caller.
void without_throwing(const std::function<void()>& work) try {
  work();
} catch (const std::exception& error) {
  spdlog::warn("a replay failed: {}", quote(error.what()));
}

}  // namespace

/// The guesses for one run of a program, and one target.
struct Replayer::Replay {
  const Tenant tenant;
  const std::string set;
  const std::string target;
  const Toolkits::List toolkits;
  const JobCaller caller;  ///< Whose miss started it.
  ReplayOrder order;
  bool has_started = false;
  bool is_dropped = false;
  std::set<BlobDigest> edits;
  std::size_t misses_to_learn = 0;
  std::size_t turns = 0;  ///< That are offered or running.
  std::vector<std::shared_ptr<const Sighting>> sightings;
  std::set<BlobDigest> ran;  ///< Requests whose guesses run or have run, until answered.
};

Replayer::~Replayer() {
  learner_.stop();
  learner_.join();
  scheduler_.close();
}

std::optional<std::string> Replayer::blob(const RequestBlobs& blobs, const BlobDigest& digest) {
  if (auto bytes = blobs.get(digest)) return bytes;
  if (tiers_.can_reach_shared()) tiers_.copy_blobs(blobs.tenant(), std::array{digest});
  return blobs.get(digest);
}

void Replayer::remember(const Round& round, std::string reads) {
  const auto blobs = writer_.blobs_of(round.task->tenant);
  if (blobs->add({round.remembered->bytes, std::move(reads)})) writer_.write_uploads_later(blobs);
}

void Replayer::note_program_start(const Tenant& tenant, const std::string& set) {
  const auto key = key_of<SetKey>(tenant, set);
  const std::scoped_lock lock{mutex_};
  for (const auto& [target, replay] : replays_.find(key).value_or(ReplaysByTarget{})) {
    replay->is_dropped = true;
  }
  replays_.erase(key);
}

void Replayer::note_request(const Round& round, bool is_miss) {
  const Task& task = *round.task;
  const auto& [bytes, request, target] = *round.remembered;
  const std::string& set = round.request.envelope.set;
  const auto key = key_of<SetKey>(task.tenant, set);

  const std::scoped_lock lock{mutex_};
  ReplaysByTarget replays = replays_.find(key).value_or(ReplaysByTarget{});
  if (!replays.contains(target) && (!is_miss || replays.size() == most_targets)) return;
  ReplayPtr& replay = replays[target];
  if (!replay) {
    replay =
        std::make_shared<Replay>(task.tenant, set, target, round.toolkits, round.requester.caller(),
                                 ReplayOrder{std::size_t{2} * workers_});
  }
  const bool was_guessed = replay->order.note_request(request);
  if (is_miss && replay->misses_to_learn < most_sightings) {
    ++replay->misses_to_learn;
    boost::asio::post(learner_, [this, replay, request, files = task.files] {
      without_throwing([&] { learn_from_miss(replay, request, files); });
    });
  } else if (was_guessed) {
    offer_turns(replay);
  }
  replays_.put(key, std::move(replays));
}

void Replayer::note_answer(const Round& round, bool had_own_job) {
  const auto key = key_of<SetKey>(round.task->tenant, round.request.envelope.set);
  const std::scoped_lock lock{mutex_};
  const ReplayPtr replay = replays_.find(key).value_or(ReplaysByTarget{})[round.remembered->target];
  if (replay && replay->ran.erase(round.remembered->digest) > 0 && !had_own_job) {
    activity_.count("guesses_used");
  }
}

void Replayer::learn_from_miss(const ReplayPtr& replay, const BlobDigest& request,
                               const std::shared_ptr<const FileTable>& files) {
  std::unique_lock lock{mutex_};
  --replay->misses_to_learn;
  if (!replay->has_started) {
    lock.unlock();
    const std::vector<SetMember> members = sets_.stored_members(replay->tenant, replay->set);
    lock.lock();
    if (!replay->order.start(members, request, replay->target)) return;
  }
  const auto reads = replay->order.reads_of(request);
  lock.unlock();
  const auto bytes =
      reads && files ? blob(*writer_.blobs_of(replay->tenant), *reads) : std::nullopt;
  auto read_before = bytes ? decode<ReadSet>(*bytes) : std::nullopt;

  lock.lock();
  if (read_before) {
    if (replay->sightings.size() == most_sightings) {
      replay->sightings.erase(replay->sightings.begin());
    }
    replay->sightings.push_back(
        std::make_shared<const Sighting>(FileTable{std::move(read_before->files)}, files));
    replay->order.resume(*reads);
    const auto edits = edits_in(*replay->sightings.back());
    if (edits && replay->edits.size() < most_edits && replay->edits.insert(*edits).second) {
      replay->order.start_over(request);
    }
  }
  replay->has_started = true;
  offer_turns(replay);
}

void Replayer::offer_turns(const ReplayPtr& replay) {
  if (!replay->has_started || replay->is_dropped) return;
  const std::size_t running = replay->turns;
  const std::size_t wanted = std::min<std::size_t>(workers_, running + replay->order.available());
  for (; replay->turns < wanted; ++replay->turns) {
    scheduler_.when_idle([this, replay] { take_turn(replay); });
  }
}

void Replayer::take_turn(const ReplayPtr& replay) {
  std::unique_lock lock{mutex_};
  if (const auto guess = replay->is_dropped ? std::nullopt : replay->order.next()) {
    lock.unlock();
    Attempt ending = Attempt::not_needed;
    without_throwing([&] { ending = attempt(*replay, *guess); });
    lock.lock();
    if (ending == Attempt::not_needed) replay->order.drop(*guess);
    if (ending == Attempt::gave_way) replay->order.retry(*guess);
    if (ending == Attempt::lacks_files) replay->order.set_aside(*guess);
    if (ending == Attempt::ran) {
      replay->order.note_run(*guess);
      activity_.count("guesses");
    } else if (!guess->is_repeat) {
      replay->ran.erase(guess->request);
    }
  }
  --replay->turns;
  offer_turns(replay);
}

Replayer::Attempt Replayer::attempt(Replay& replay, const ReplayOrder::Guess& guess) {
  const auto blobs = writer_.blobs_of(replay.tenant);
  const auto request = blob(*blobs, guess.request);
  const auto reads = blob(*blobs, guess.reads);
  auto inputs = request ? inputs_for(*request, replay.target) : std::nullopt;
  const auto read_before = reads ? decode<ReadSet>(*reads) : std::nullopt;
  if (!inputs || !read_before) return Attempt::not_needed;

  const JobKind& kind = job_kind("compile");
  auto planned = kind.read_request(kind, encode(protocol::CompileRequest{*std::move(inputs)}),
                                   Encoding::binary)
                     ->plan(*blobs, *replay.toolkits);
  if (!planned) return Attempt::not_needed;
  auto* task = std::get_if<Task>(&*planned);
  if (!task) return Attempt::lacks_files;

  std::unique_lock lock{mutex_};
  const auto sightings = replay.sightings;
  lock.unlock();
  task->files = std::make_shared<const FileTable>(guess_files(*read_before, sightings));
  task->kind = &kind;
  task->tenant = replay.tenant;
  task->is_guess = true;
  task->blobs = blobs;
  const Lookup found =
      tiers_.can_reach_shared() ? tiers_.look_up_shared(*task) : look_up(tiers_.store(), *task);
  if (std::holds_alternative<Hit>(found)) return Attempt::not_needed;
  if (std::holds_alternative<protocol::Need>(found)) return Attempt::lacks_files;

  lock.lock();
  replay.ran.insert(guess.request);
  lock.unlock();
  using enum Scheduler::GuessEnding;
  const auto ending = scheduler_.run_guess(std::make_shared<const Task>(std::move(*task)),
                                           {std::get<MissReason>(found), replay.caller});
  if (ending == ran) return Attempt::ran;
  return ending == gave_way ? Attempt::gave_way : Attempt::not_needed;
}

}  // namespace kiln
