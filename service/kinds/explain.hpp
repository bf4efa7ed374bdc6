#pragma once

#include "cache/store/store.hpp"
#include "service/kinds/task.hpp"
#include "service/metrics/finished_job.hpp"

namespace kiln {

/// Stores the recipe of a job, so that `explain` can compare later requests with it.
void remember_recipe(Store& store, const Tenant& tenant, const Recipe& recipe);

/// Compares a task with the nearest stored result that has its source or its name.
/// Both block on the disk.
protocol::ExplainReply explain(Store& store, const Task& task);

// For the status page: brief forms of the same, which are cheap enough for every job.

/// How a new task differs from the nearest earlier job with its source, or for a step its label.
/// Blocks on the disk, and must come before `remember_recipe`.
NameList changed_ingredients(Store& store, const Task& task);
/// The headers in which the task differs from the nearest of its key's `outcomes`.
NameList changed_headers(const std::vector<Outcome>& outcomes, const Task& task);

}  // namespace kiln
