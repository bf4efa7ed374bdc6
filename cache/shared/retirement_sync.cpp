#include "cache/shared/retirement_sync.hpp"

#include "core/base/codec.hpp"
#include "core/base/sleep.hpp"

namespace kiln {
namespace {

using namespace std::chrono_literals;

constexpr auto sync_period = 250ms;
constexpr unsigned syncs_per_node_check = 4;
constexpr auto confirmation_timeout = 10s;
/// A node that has been silent for longer is taken for dead.
constexpr std::uint64_t silent_seconds = 60;

std::uint64_t unix_seconds() {
  return std::chrono::system_clock::now().time_since_epoch() / 1s;
}

}  // namespace

RetirementSync::RetirementSync(Store& store, SharedTier& tier, std::string node)
    : store_{store}, tier_{tier}, node_{std::move(node)} {
  const Retirements::State on_disk = store_.retirements().state();
  sync();
  thread_ = std::jthread{[this, on_disk](const std::stop_token& stop) { run(on_disk, stop); }};
}

RetirementSync::~RetirementSync() {
  thread_ = {};
  tier_.publish(Heartbeat{.node = node_, .time = unix_seconds(), .has_left = true});
}

Result<std::size_t> RetirementSync::wait_for_fleet() {
  const auto deadline = std::chrono::steady_clock::now() + confirmation_timeout;
  std::string obstacle;
  for (; std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(20ms)) {
    obstacle = "Valkey does not answer or is full, so the other nodes have not been told";
    const auto beats = sync() ? live_nodes() : std::nullopt;
    if (!beats) continue;

    const BlobDigest ours = digest_of(encode(store_.retirements().state()));
    std::vector<std::string> behind;
    for (const Heartbeat& beat : *beats) {
      if (beat.retirements != ours) behind.push_back(quote(beat.node));
    }
    if (behind.empty()) return beats->size();
    obstacle = "there is no word from " + join(behind, ", ");
  }
  return Error{ErrorCode::unreachable, obstacle};
}

// Two nodes can overwrite each other here. The loser then finds its part missing the next time.
bool RetirementSync::sync() {
  const auto shared = tier_.retirements();
  if (!shared) return false;
  store_.retirements().merge(*shared);
  const Retirements::State ours = store_.retirements().state();
  if (ours != *shared) tier_.publish(ours);
  tier_.publish(Heartbeat{node_, unix_seconds(), digest_of(encode(ours))});
  return ours == *shared;
}

std::optional<std::vector<Heartbeat>> RetirementSync::live_nodes() {
  const auto beats = tier_.heartbeats();
  if (!beats) return std::nullopt;
  const std::scoped_lock lock{mutex_};
  for (const Heartbeat& beat : *beats) last_heartbeats_.insert_or_assign(beat.node, beat);
  std::erase_if(last_heartbeats_, [&](const auto& entry) {
    const bool is_dead = entry.second.time + silent_seconds < unix_seconds();
    if (is_dead) tier_.forget_node(entry.first);
    return is_dead;
  });
  std::vector<Heartbeat> running;
  for (const auto& [node, beat] : last_heartbeats_) {
    if (!beat.has_left) running.push_back(beat);
  }
  return running;
}

void RetirementSync::run(Retirements::State swept, const std::stop_token& stop) {
  for (unsigned syncs = 0; sleep_unless_stopped(sync_period, stop); ++syncs) {
    if (sync() && syncs % syncs_per_node_check == 0) live_nodes();
    for (const auto& [tenant, retired] : store_.retirements().state()) {
      if (std::exchange(swept[tenant].all_before, retired.all_before) != retired.all_before) {
        store_.drop_retired({tenant});
      }
    }
  }
}

}  // namespace kiln
