#include "cache/store/retirements.hpp"

#include <chrono>

#include "core/base/codec.hpp"
#include "core/base/files.hpp"
#include "core/compression/compression.hpp"

namespace kiln {
namespace {

using OfTenant = Retirements::OfTenant;

void add(OfTenant& ours, const OfTenant& theirs) {
  ours.epoch = std::max(ours.epoch, theirs.epoch);
  ours.all_before = std::max(ours.all_before, theirs.all_before);

  for (const auto& [key, epoch] : theirs.keys_before) {
    ours.keys_before[key] = std::max(ours.keys_before[key], epoch);
  }
  if (ours.keys_before.size() > Retirements::most_keys) {
    std::vector<std::uint64_t> epochs;
    epochs.reserve(ours.keys_before.size());
    for (const auto& [key, epoch] : ours.keys_before) epochs.push_back(epoch);
    std::ranges::sort(epochs, std::greater{});
    ours.all_before = std::max(ours.all_before, epochs[Retirements::most_keys]);
  }
  std::erase_if(ours.keys_before, [&](const auto& key) { return key.second <= ours.all_before; });

  ours.prefixes.insert(ours.prefixes.end(), theirs.prefixes.begin(), theirs.prefixes.end());
  std::ranges::sort(ours.prefixes);
  ours.prefixes.erase(std::ranges::unique(ours.prefixes).begin(), ours.prefixes.end());
}

}  // namespace

Retirements::Retirements(std::filesystem::path file, Report report)
    : file_{std::move(file)}, report_{std::move(report)} {
  if (std::error_code unknown; !std::filesystem::exists(file_, unknown) && !unknown) return;
  const auto frame = read_file(file_);
  const auto bytes = frame ? decompress(*frame, limits::blob_bytes) : std::nullopt;
  const auto saved = bytes ? decode<State>(*bytes) : std::nullopt;
  was_damaged_ = !saved;
  state_ = saved.value_or(State{});
}

Result<void> Retirements::save() {
  const std::scoped_lock lock{saving_};
  return write_file(file_, compress(encode(state())));
}

std::uint64_t Retirements::epoch(const Tenant& tenant) const {
  const std::shared_lock lock{mutex_};
  const auto found = state_.find(tenant.name);
  return found == state_.end() ? 0 : found->second.epoch;
}

bool Retirements::is_retired(const Tenant& tenant, const ResultKey& key,
                             const Outcome& outcome) const {
  const std::shared_lock lock{mutex_};
  const auto found = state_.find(tenant.name);
  if (found == state_.end()) return false;
  const OfTenant& retired = found->second;
  const auto own = retired.keys_before.find(key);
  return outcome.epoch < (own == retired.keys_before.end() ? retired.all_before : own->second) ||
         (outcome.prefix && std::ranges::binary_search(retired.prefixes, *outcome.prefix));
}

bool Retirements::may_precompile(const Tenant& tenant, const PrefixKey& prefix) const {
  const std::shared_lock lock{mutex_};
  const auto found = state_.find(tenant.name);
  if (found == state_.end()) return true;
  const auto& prefixes = found->second.prefixes;
  return prefixes.size() < most_prefixes && !std::ranges::binary_search(prefixes, prefix);
}

Result<void> Retirements::retire_all(const Tenant& tenant) {
  const std::uint64_t epoch = next_epoch(tenant);
  merge_into_state({{tenant.name, {.epoch = epoch, .all_before = epoch}}});
  return save();
}

std::uint64_t Retirements::retire(const Tenant& tenant, const ResultKey& key) {
  const std::uint64_t epoch = next_epoch(tenant);
  merge({{tenant.name, {.epoch = epoch, .keys_before = {{key, epoch}}}}});
  return epoch;
}

void Retirements::retire(const Tenant& tenant, const PrefixKey& prefix) {
  merge({{tenant.name, {.prefixes = {prefix}}}});
}

Retirements::State Retirements::state() const {
  const std::shared_lock lock{mutex_};
  return state_;
}

void Retirements::merge(const State& theirs) {
  const std::uint64_t before = revision_;
  merge_into_state(theirs);
  if (revision_ == before) return;
  if (const auto saved = save(); !saved) {
    report_("retired results may come back after a restart: " + saved.error().message);
  }
}

void Retirements::merge_into_state(const State& theirs) {
  const std::scoped_lock lock{mutex_};
  for (const auto& [tenant, retired] : theirs) {
    OfTenant& ours = state_[tenant];
    const OfTenant before = ours;
    add(ours, retired);
    if (ours != before) ++revision_;
  }
}

// From the clock, so that it also exceeds other nodes' epochs that have not arrived yet.
std::uint64_t Retirements::next_epoch(const Tenant& tenant) const {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::max<std::uint64_t>(now / std::chrono::microseconds{1}, epoch(tenant) + 1);
}

}  // namespace kiln
