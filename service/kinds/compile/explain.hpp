#pragma once

#include "cache/store/store.hpp"
#include "service/kinds/compile/recipe.hpp"
#include "service/kinds/task.hpp"

namespace kiln {

/// Stores the recipe of a compile, so that `explain` can compare later requests with it.
void remember_recipe(Store& store, const Tenant& tenant, const Recipe& recipe);

/// Compares a compile with the nearest stored result that has its source or its program's name.
/// Both block on the disk.
protocol::ExplainReply explain(Store& store, const Task& task);

}  // namespace kiln
