#pragma once

#include "cache/store/store.hpp"
#include "service/kinds/task.hpp"

namespace kiln {

/// Stores the recipe of a job, so that `explain` can compare later requests with it.
void remember_recipe(Store& store, const Tenant& tenant, const Recipe& recipe);

/// Compares a task with the nearest stored result that has its source or its name.
/// Both block on the disk.
protocol::ExplainReply explain(Store& store, const Task& task);

}  // namespace kiln
