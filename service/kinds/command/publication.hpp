#pragma once

#include "core/protocol/outcome.hpp"
#include "service/kinds/job_request.hpp"

namespace kiln {

/// A command with the output that its caller vouches for.
struct Publication {
  std::unique_ptr<JobRequest> request;
  JobOutput output;
};

/// Throws `Failure` if the body is malformed.
Publication read_publication(std::string body, Encoding encoding);

}  // namespace kiln
