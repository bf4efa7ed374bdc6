#include "client/session/prefetch.hpp"

#include "core/base/codec.hpp"

namespace kiln {
namespace {

/// Long enough for a program's start. Then the memory is freed, and a new toolkit is noticed.
constexpr std::chrono::minutes lifetime{10};

}  // namespace

std::optional<protocol::Answer> Prefetch::take(const InputsDigest& inputs, const Check& agrees) {
  Candidates candidates = take_all(inputs);
  for (auto candidate = candidates.begin(); candidate != candidates.end(); ++candidate) {
    const auto reads = decode<ReadSet>(*candidate->reads);
    if (!reads || !agrees(*reads, candidate->answer)) continue;
    protocol::Answer answer = std::move(candidate->answer);
    candidates.erase(candidate);
    // One program can compile the same source against several versions of a header.
    const std::scoped_lock lock{mutex_};
    results_[inputs] = std::move(candidates);
    return answer;
  }
  return std::nullopt;
}

void Prefetch::forget() {
  const std::scoped_lock lock{mutex_};
  expires_.reset();
  results_.clear();
}

Prefetch::Candidates Prefetch::take_all(const InputsDigest& inputs) {
  if (is_due()) {
    const auto turn = fetching_.take(set_, "the working set");
    if (turn && *turn && is_due()) fetch();
  }
  const std::scoped_lock lock{mutex_};
  if (Clock::now() > expires_) results_.clear();
  auto found = results_.extract(inputs);
  return found ? std::move(found.mapped()) : Candidates{};
}

bool Prefetch::is_due() {
  const std::scoped_lock lock{mutex_};
  // Otherwise a set that takes longer than the timeout would make every call fail.
  return !expires_ && (!has_outlasted_a_call_ || CallScope::deadline() == Deadline::max());
}

void Prefetch::fetch() {
  // Retries are left to the request that follows, but a private service has to be started.
  const auto body = connection_.call(
      {.target = set_route(set_, "results"), .may_retry = connection_.is_private()});
  const std::scoped_lock lock{mutex_};
  if (const auto going_on = CallScope::check("the working set"); !body && !going_on) {
    has_outlasted_a_call_ |= going_on.error().code == ErrorCode::timed_out;
    return;  // Another call fetches the set.
  }
  expires_ = Clock::now() + lifetime;
  if (!body) return;
  auto reply = decode<protocol::Prefetch>(*body);
  if (!reply) return;

  std::vector<std::shared_ptr<const std::string>> read_sets;
  read_sets.reserve(reply->read_sets.size());
  for (std::string& reads : reply->read_sets) {
    read_sets.push_back(std::make_shared<const std::string>(std::move(reads)));
  }
  for (auto& [inputs, reads, answer] : reply->results) {
    if (reads < read_sets.size()) results_[inputs].push_back({read_sets[reads], std::move(answer)});
  }
}

}  // namespace kiln
