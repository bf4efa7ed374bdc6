#include "service/tiers/lookup.hpp"

#include <set>

#include "cache/shared/shared_tier.hpp"

namespace kiln {

namespace {

std::optional<JobOutput> output_for_hit(Store& store, const Tenant& tenant, Outcome outcome) {
  return gather_products(std::move(outcome), [&](const Handle& handle) {
    return store.product(tenant, handle, largest_product_read);
  });
}

std::optional<JobOutput> output_for_hit(SharedTier& tier, const Tenant& tenant, Outcome outcome) {
  return tier.with_products(tenant, std::move(outcome));
}

std::vector<std::string> united(std::vector<std::string> one, std::vector<std::string> other) {
  std::vector<std::string> both;
  std::set_union(std::move_iterator{one.begin()}, std::move_iterator{one.end()},
                 std::move_iterator{other.begin()}, std::move_iterator{other.end()},
                 std::back_inserter(both));
  return both;
}

}  // namespace

std::size_t weight_of(const JobOutput& output) {
  constexpr std::size_t per_entry = 256;
  std::size_t weight =
      output.outcome.log.size() + per_entry * (output.outcome.reads.files.size() + 4);
  for (const Product& product : output.products) weight += product.bytes.size();
  return weight;
}

Lookup look_up(Store& store, const Task& task) {
  Lookup found = find_outcome(store, task);
  // A recache still asks about the paths in stored read sets, since its job will look them up too.
  if (task.recache && !std::holds_alternative<protocol::Need>(found)) found = MissReason::recache;
  if (!std::holds_alternative<MissReason>(found)) return found;
  if (!task.inputs_to_send.empty()) return protocol::Need{.blobs = task.inputs_to_send};
  if (auto blobs = missing_contents(task); !blobs.empty()) {
    return protocol::Need{.blobs = std::move(blobs)};
  }
  return found;
}

template <class Source>
Lookup find_outcome(Source& source, const Task& task) {
  std::vector<Outcome> outcomes = source.outcomes(task.tenant, task.key);
  MissReason reason = outcomes.empty() ? MissReason::new_inputs : MissReason::headers_changed;
  std::vector<std::string> unanswered;  // Sorted, as each comparison's are.
  for (Outcome& outcome : outcomes) {
    Comparison comparison = compare(outcome.reads, task.files.get());
    if (!comparison.may_agree()) continue;
    if (!comparison.agrees()) {
      unanswered = united(std::move(unanswered), std::move(comparison.unanswered));
      continue;
    }

    const bool is_first = &outcome == &outcomes.front();
    if (auto output = output_for_hit(source, task.tenant, std::move(outcome))) {
      return Hit{std::make_shared<const JobOutput>(*std::move(output)), Tier::disk, is_first};
    }
    reason = MissReason::evicted;
  }
  if (!unanswered.empty()) return protocol::Need{.paths = std::move(unanswered)};
  return reason;
}

std::vector<BlobDigest> missing_contents(const Task& task) {
  std::set<BlobDigest> missing;
  if (!task.files || !task.kind->runs_jobs()) return {};
  for (const auto& [path, file] : task.files->files) {
    if (file.digest && !task.blobs->has(*file.digest)) missing.insert(*file.digest);
  }
  return {missing.begin(), missing.end()};
}

template <class Source>
std::optional<JobOutput> already_done(Source& source, const Task& task) {
  for (Outcome& outcome : source.outcomes(task.tenant, task.key)) {
    if (!is_what_a_job_would_read(outcome.reads, task.files.get())) continue;
    if (auto output = source.with_products(task.tenant, std::move(outcome))) return output;
  }
  return std::nullopt;
}

template Lookup find_outcome(Store&, const Task&);
template Lookup find_outcome(SharedTier&, const Task&);
template std::optional<JobOutput> already_done(Store&, const Task&);
template std::optional<JobOutput> already_done(SharedTier&, const Task&);

}  // namespace kiln
