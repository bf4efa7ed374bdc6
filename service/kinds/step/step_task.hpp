#pragma once

#include "core/protocol/step.hpp"

namespace kiln {

/// The `Task::details` of a step.
struct StepTask {
  std::shared_ptr<const protocol::StepRequest> request;
  std::string tool;        ///< The service's own file.
  Fingerprint tool_stamp;  ///< Its `fingerprint_of_tool` when it had the request's digest.
};

}  // namespace kiln
