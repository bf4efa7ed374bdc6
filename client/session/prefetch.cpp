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
  const std::scoped_lock lock{mutex_};
  if (!expires_) fetch();
  if (Clock::now() > expires_) results_.clear();
  auto found = results_.extract(inputs);
  return found ? std::move(found.mapped()) : Candidates{};
}

void Prefetch::fetch() {
  // Retries are left to the request that follows, but a private service has to be started.
  const auto body = connection_.call(
      {.target = set_route(set_, "results"), .may_retry = connection_.is_private()});
  expires_ = Clock::now() + lifetime;
  auto reply = body ? decode<protocol::Prefetch>(*body) : std::nullopt;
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
