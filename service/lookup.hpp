#pragma once

#include <memory>
#include <variant>

#include "cache/store.hpp"
#include "core/protocol.hpp"
#include "service/task.hpp"

namespace kiln {

struct Hit {
  std::shared_ptr<const JobOutput> output;
  Tier tier = Tier::disk;
};

/// A result that the caller's files agree with, what the caller must add before that can be told
/// or a job can run, or why a job must run.
using Lookup = std::variant<Hit, protocol::Need, MissReason>;

// All of these block. A `Source` is a `Store` or a `SharedTier`.

Lookup look_up(Store& store, const Task& task);

/// The first half of `look_up`: it asks for no bytes.
template <class Source>
Lookup find_outcome(Source& source, const Task& task);
/// The second half: those of the caller's files that a job could not be given.
std::vector<BlobDigest> missing_contents(Store& store, const Task& task);

/// A stored result that running the task's job now would only repeat. It can rest on lookups that
/// the caller has not answered, as the job's own would.
template <class Source>
std::optional<JobOutput> already_done(Source& source, const Task& task);

}  // namespace kiln
