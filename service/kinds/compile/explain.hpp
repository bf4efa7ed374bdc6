#pragma once

#include "cache/store/store.hpp"
#include "service/kinds/compile/compile_task.hpp"

namespace kiln {

/// Notes that this was compiled, so that a later request like it can be compared with it.
void remember_recipe(Store& store, const Tenant& tenant, const Recipe& recipe);

/// Compares a request with the nearest stored result that has its source or its program's name.
/// Both block on the disk.
protocol::ExplainReply explain(Store& store, const CompileTask& request);

}  // namespace kiln
