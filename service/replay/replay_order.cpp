#include "service/replay/replay_order.hpp"

namespace kiln {

bool ReplayOrder::start(std::span<const SetMember> members, const BlobDigest& missed,
                        std::string_view target) {
  // The run on this target says most, if there was one.
  auto anchor = std::ranges::find_if(members, [&](const SetMember& member) {
    return member.request == missed && member.target == target;
  });
  if (anchor == members.end()) anchor = std::ranges::find(members, missed, &SetMember::request);
  if (anchor == members.end()) return false;

  std::vector<Guess> later;
  std::vector<Guess> earlier;
  for (auto member = members.begin(); member != members.end(); ++member) {
    if (!member->request || member->target != anchor->target) continue;
    if (!reads_.try_emplace(*member->request, member->reads).second) continue;
    (member <= anchor ? later : earlier).push_back({*member->request, member->reads});
  }
  lined_up_.assign(later.rbegin(), later.rend());
  lined_up_.insert(lined_up_.end(), earlier.begin(), earlier.end());
  waiting_.assign(lined_up_.begin(), lined_up_.end());
  requested_.insert(missed);
  return true;
}

void ReplayOrder::start_over(const BlobDigest& missed) {
  waiting_.assign(lined_up_.begin(), lined_up_.end());
  std::ranges::rotate(waiting_, std::ranges::find(waiting_, missed, &Guess::request));
  set_aside_.clear();
  requested_ = {missed};
}

std::optional<BlobDigest> ReplayOrder::reads_of(const BlobDigest& request) const {
  const auto found = reads_.find(request);
  return found == reads_.end() ? std::nullopt : std::optional{found->second};
}

bool ReplayOrder::note_request(const BlobDigest& request) {
  if (requested_.size() < limits::set_members) requested_.insert(request);
  if (unused_.erase(request) == 0) return false;
  ++allowance_;
  return true;
}

std::size_t ReplayOrder::available() const {
  return std::min(waiting_.size(), allowance_ - std::min(allowance_, unused_.size()));
}

std::optional<ReplayOrder::Guess> ReplayOrder::next() {
  while (available() > 0) {
    Guess guess = waiting_.front();
    waiting_.pop_front();
    if (requested_.contains(guess.request)) continue;
    guess.is_repeat = !unused_.insert(guess.request).second;
    return guess;
  }
  return std::nullopt;
}

void ReplayOrder::note_run(const Guess& guess) {
  if (guess.is_repeat && allowance_ > 0) --allowance_;  // The earlier one stays unused for good.
}

void ReplayOrder::drop(const Guess& guess) {
  if (!guess.is_repeat) unused_.erase(guess.request);
}

void ReplayOrder::retry(const Guess& guess) {
  drop(guess);
  waiting_.push_front(guess);
}

void ReplayOrder::set_aside(const Guess& guess) {
  drop(guess);
  set_aside_[guess.reads].push_back(guess);
}

void ReplayOrder::resume(const BlobDigest& reads) {
  if (const auto found = set_aside_.extract(reads)) {
    waiting_.insert(waiting_.begin(), found.mapped().begin(), found.mapped().end());
  }
}

}  // namespace kiln
