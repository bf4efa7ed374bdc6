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

/// Blocks on the disk, as the next one does.
Lookup look_up(Store& store, const Task& task);

/// A stored result that running the task's job now would only repeat. It can rest on lookups that
/// the caller has not answered, as the job's own would.
std::optional<JobOutput> already_done(Store& store, const Task& task);

}  // namespace kiln
