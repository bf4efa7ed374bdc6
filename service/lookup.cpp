#include "service/lookup.hpp"

#include <set>

namespace kiln {
namespace {

std::vector<BlobDigest> missing_contents(Store& store, const Task& task) {
  std::set<BlobDigest> missing;
  if (!task.files) return {};
  for (const auto& [path, file] : task.files->files) {
    if (file.digest && !store.has_blob(task.tenant, *file.digest)) missing.insert(*file.digest);
  }
  return {missing.begin(), missing.end()};
}

}  // namespace

Lookup look_up(Store& store, const Task& task) {
  std::vector<Outcome> outcomes = store.outcomes(task.tenant, task.key);
  MissReason reason = outcomes.empty() ? MissReason::new_inputs : MissReason::headers_changed;
  std::set<std::string> questions;
  for (Outcome& outcome : outcomes) {
    const Comparison comparison = compare(outcome.reads, task.files.get());
    if (!comparison.may_agree()) continue;
    questions.insert(comparison.unanswered.begin(), comparison.unanswered.end());
    if (!comparison.agrees()) continue;

    if (auto output = store.with_products(task.tenant, std::move(outcome))) {
      if (&outcome != &outcomes.front()) store.touch(task.tenant, task.key, output->outcome.reads);
      return Hit{std::make_shared<const JobOutput>(*std::move(output))};
    }
    reason = MissReason::evicted;
  }
  if (!questions.empty()) return protocol::Need{.paths = {questions.begin(), questions.end()}};
  if (auto blobs = missing_contents(store, task); !blobs.empty()) {
    return protocol::Need{.blobs = std::move(blobs)};
  }
  return reason;
}

std::optional<JobOutput> already_done(Store& store, const Task& task) {
  for (Outcome& outcome : store.outcomes(task.tenant, task.key)) {
    if (!is_what_a_job_would_read(outcome.reads, task.files.get())) continue;
    if (auto output = store.with_products(task.tenant, std::move(outcome))) return output;
  }
  return std::nullopt;
}

}  // namespace kiln
