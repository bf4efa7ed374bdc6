#pragma once

#include <vector>

#include "linker/policy/input_names.hpp"
#include "linker/policy/link_policy.hpp"

namespace kiln {

/// The `Task::details` of a link.
struct LinkTask {
  std::vector<Record> inputs;
  LinkPlan plan;
};

inline Error input_is_gone(std::size_t index) {
  return {ErrorCode::handle_gone,
          input_name(index) + " is not in the cache; compile or send it again"};
}

}  // namespace kiln
